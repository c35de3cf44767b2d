import io
import itertools
import random
import socket
import tracemalloc
from contextlib import contextmanager

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from engines.errors import Unavailable
from engines.speech import audio
from engines.speech.audio import RATE, BadAudio, read_audio
from scripts.quality.sounds import silence, wav
from tests.engines.speech.forms import BARE_MP3, FORMS
from tests.engines.speech.voices import encoded, mp3, spoken


@contextmanager
def traced_memory():
    tracemalloc.start()
    try:
        yield lambda: tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def likeness(samples, sound):
    """The correlation at the best lag, since encoders add a delay."""
    samples, size = samples.astype(float), 2 * len(sound)
    lags = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(sound, size).conj())
    return np.abs(lags).max() / np.linalg.norm(samples) / np.linalg.norm(sound)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_sound(form):
    samples = read_audio(FORMS[form](spoken()))
    assert len(samples) == pytest.approx(len(spoken()), abs=0.1 * RATE)
    assert likeness(samples, spoken()) > 0.95


@pytest.mark.parametrize("form", ["44.1 kHz", "FLAC", "MP3", "MP3 with cover art"])
def test_soundfile_decodes_wav_flac_and_mp3(form, monkeypatch):
    monkeypatch.delattr(audio, "_ffmpeg_frames")
    assert len(read_audio(FORMS[form](spoken()))) == pytest.approx(len(spoken()), abs=2)


def test_both_sides_of_a_call_are_kept():
    pause = np.zeros_like(spoken())
    call = np.c_[np.r_[spoken(), pause], np.r_[pause, spoken()]]
    assert likeness(read_audio(wav(call)), np.tile(spoken(), 2)) > 0.99


@pytest.mark.parametrize("second_rate", [44_100, 22_050])
def test_joined_mp3_files_are_read_past_the_length_in_the_first_header(second_rate):
    samples = read_audio(mp3(spoken()) + mp3(spoken(), second_rate))
    assert len(samples) == pytest.approx(2 * len(spoken()), abs=0.3 * RATE)


@pytest.mark.parametrize("form", ["MP3", "FLAC", "Ogg Opus", "M4A", "AAC", "WebM from a browser"])
@pytest.mark.parametrize("damage", [bytes(3000), random.Random(0).randbytes(3000)], ids=["zeros", "noise"])
def test_the_sound_after_damage_is_decoded(form, damage):
    ending = spoken("This is the last sentence.")
    file = FORMS[form](np.r_[np.tile(spoken(), 4), ending])
    middle = len(file) // 2
    samples = read_audio(file[:middle] + damage + file[middle + len(damage) :])
    assert likeness(samples[-len(ending) :], ending) > 0.9


@pytest.mark.parametrize("form", ["44.1 kHz", "MP3", "FLAC", "Ogg Opus", "WebM from a browser"])
def test_a_recording_that_was_cut_off_gives_what_it_has(form):
    file = FORMS[form](np.tile(spoken(), 4))
    assert len(read_audio(file[: len(file) // 2])) == pytest.approx(2 * len(spoken()), abs=RATE)


def test_a_wav_without_samples_is_silence():
    assert len(read_audio(wav(silence(0)))) == 0


def test_what_is_not_audio_is_refused():
    picture = io.BytesIO()
    Image.new("RGB", (64, 64)).save(picture, "PNG")
    for file in (b"Dear Sam,\nhere is the recording.\n" * 50, picture.getvalue(), b"RIFF", bytes(10_000)):
        with pytest.raises(BadAudio, match="not audio in a known format"):
            read_audio(file)


def test_a_video_without_sound_is_refused():
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as output:
        stream = output.add_stream("mpeg4", width=64, height=64)
        output.mux([*stream.encode(av.VideoFrame(64, 64)), *stream.encode(None)])
    with pytest.raises(BadAudio, match="no audio track"):
        read_audio(file.getvalue())


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile sound.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{folder}/sound.mp3\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nhttp://127.0.0.1:{port}/a.mp3\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_refused_and_not_followed(playlist, tmp_path, monkeypatch):
    (tmp_path / "sound.mp3").write_bytes(mp3(spoken()))
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        with pytest.raises(BadAudio, match="playlists are not followed"):
            read_audio(playlist.format(folder=tmp_path, port=listener.getsockname()[1]).encode())
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_six_hours_of_mp3_are_refused_before_they_are_decoded():
    file = mp3(silence(60), 8_000, options=BARE_MP3, codec_options={"b": "8000"}) * 360
    assert len(file) < 23 * 2**20
    with traced_memory() as peak:
        with pytest.raises(BadAudio, match="duration limit of 3 hours"):
            read_audio(file)
        assert peak() < 2**20


@pytest.mark.parametrize("minutes", [1, 10])
def test_decoding_needs_little_more_memory_than_its_result(minutes):
    file = wav(np.zeros((minutes * 60 * 8_000, 2)), 8_000)
    with traced_memory() as peak:
        samples = read_audio(file)
        assert peak() < 1.2 * samples.nbytes + 2 * 2**20


def test_the_limit_holds_when_packets_understate_their_length(monkeypatch):
    monkeypatch.setattr(audio, "_measure", lambda *_: ("ogg", 0.0))
    monkeypatch.setattr(audio, "MAX_HOURS", 0)
    with pytest.raises(BadAudio, match="duration limit"):
        read_audio(encoded(spoken(), "ogg", "libopus"))


def test_many_channels_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(audio, "MAX_VALUES", 4 * RATE)
    assert len(read_audio(wav(np.zeros((RATE, 4))))) == RATE
    with pytest.raises(BadAudio, match="more samples than the limit"):
        read_audio(wav(np.zeros((RATE, 5))))


@pytest.mark.parametrize("rate", [10, 1_000_000_000])
def test_an_absurd_sample_rate_is_refused(rate):
    with pytest.raises(BadAudio, match="sample rate"):
        read_audio(wav(silence(0.1), rate))


@pytest.mark.parametrize("form", ["24-bit", "FLAC", "MP3", "Ogg Opus", "M4A", "WebM from a browser"])
def test_any_damage_gives_sound_or_a_refusal(form):
    whole = FORMS[form](spoken()[: RATE // 4])

    @settings(derandomize=True, max_examples=40, deadline=None, database=None)
    @given(st.dictionaries(st.integers(0, 80) | st.integers(0, len(whole) - 1), st.integers(0, 255)))
    def check(changes):
        try:
            samples = read_audio(bytes(changes.get(index, byte) for index, byte in enumerate(whole)))
        except BadAudio:
            return
        assert np.isfinite(samples).all()

    check()


def test_a_fragmented_mp4_that_ends_at_its_damage_is_refused():
    options = {"movflags": "empty_moov", "frag_duration": "500000"}
    whole = encoded(spoken(), "mp4", "aac", options=options)
    assert len(read_audio(whole)) >= len(spoken())
    middle = whole.index(b"mdat", len(whole) // 3) + 100
    with pytest.raises(BadAudio, match="damaged after"):
        read_audio(whole[:middle] + whole[middle + 1 :])


@pytest.mark.parametrize("file", [wav, lambda sound: encoded(sound, "ogg", "libopus")])
@pytest.mark.parametrize("share", [0, 0.999])  # while it is measured, and while it is decoded
def test_reading_stops_once_the_sound_is_not_wanted(file, share):
    content, asked = file(np.tile(spoken(), 3)), itertools.count()
    read_audio(content, lambda: next(asked) >= 0)
    answers = iter([True] * int(share * (next(asked) - 1)) + [False])
    with pytest.raises(Unavailable):
        read_audio(content, lambda: next(answers))
