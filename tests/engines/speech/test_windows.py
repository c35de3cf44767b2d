import numpy as np
import pytest

from engines.speech.windows import FRAME, STRETCH, Cutter, frames_in
from scripts.quality.sounds import RATE, joined, silence
from tests.engines.speech.voices import spoken


def cut(sound):
    cutter, windows = Cutter(sound.astype(np.float16)), []
    while not cutter.exhausted:
        windows += cutter.advance()
    return windows


def loud_frames(sound):
    frames = sound[: len(sound) // FRAME * FRAME].reshape(-1, FRAME)
    return set(np.flatnonzero(np.abs(frames).max(axis=1) > 0.01))


@pytest.mark.parametrize("pauses", [(0,), (0.6,), (0.6, 9, 0, 58)])
def test_each_frame_of_speech_is_in_one_window_of_at_most_30_seconds(pauses):
    sound = joined([spoken()] * 20, pauses)
    windows = cut(sound)
    numbers = np.concatenate([window.frames["number"] for window in windows])
    assert len(windows) > 1
    assert all(window.seconds <= 30 for window in windows)
    assert (np.diff(numbers) > 0).all()
    assert loud_frames(sound) <= set(numbers)


def test_cuts_fall_in_pauses():
    sound = joined([spoken()] * 20, [0.6])
    period = len(sound) / 20 / RATE
    _, *later = cut(sound)
    assert later
    assert all(window.time_of(0) % period > period - 0.6 for window in later)


def test_long_pauses_are_left_out_and_times_still_refer_to_the_recording():
    [window] = cut(joined([silence(70), spoken(), spoken()], [0, 100, 50]))
    seconds = len(spoken()) / RATE
    voiced = np.flatnonzero(window.voiced)
    assert window.seconds < 2 * seconds + 4
    assert window.time_of(voiced[0]) == pytest.approx(70, abs=0.2)
    assert window.time_of(voiced[-1]) == pytest.approx(170 + 2 * seconds, abs=0.2)


def test_a_faint_voice_beside_a_loud_one_is_kept():
    sound = joined([spoken(), spoken() / 100], [5])
    [window] = cut(sound)
    assert loud_frames(joined([spoken()] * 2, [5])) <= set(window.frames["number"])


def test_one_call_listens_to_one_stretch():
    cutter = Cutter(np.zeros(STRETCH * FRAME + 1, np.float16))
    assert (cutter.advance(), cutter.exhausted) == ([], False)
    assert (cutter.advance(), cutter.exhausted) == ([], True)


def test_halves_hold_the_whole_window():
    [window] = cut(joined([spoken()] * 3, [0.6]))
    first, second = window.halves()
    assert np.array_equal(np.concatenate([first.frames, second.frames]), window.frames)
    assert min(len(first), len(second)) > frames_in(3)
