"""Finds the speech in a recording and cuts it, at pauses, into windows that Whisper can hear at once."""

from dataclasses import dataclass

import numpy as np
import onnxruntime  # noqa: F401  (the voice detector would import it later, outside the loader's lock)
from faster_whisper.vad import get_vad_model
from numpy.typing import NDArray

from engines.speech.audio import RATE, Samples

FRAME = 512  # the samples that the voice detector judges at a time
FRAME_SECONDS = FRAME / RATE


def frames_in(seconds: float) -> int:
    return int(seconds / FRAME_SECONDS)


WINDOW_SECONDS = 30
WINDOW = frames_in(WINDOW_SECONDS)
DIVISIBLE = frames_in(8)
STRETCH = frames_in(60)  # listened to at a time
CONTEXT = frames_in(3)  # heard on each side of a stretch, since the detector needs a run-up
MARGIN = frames_in(0.8)  # kept on each side of speech, so that longer pauses shrink to twice this
PAUSE = frames_in(0.3)
SYLLABLE_SECONDS = 0.09
VOICED = 0.5
PEAK = 0.7
MAX_GAIN = 1000

FRAME_TYPE = np.dtype([("number", np.int32), ("voice", np.float32), ("sound", np.float16, FRAME)])


@dataclass(frozen=True, eq=False)
class Window:
    """Frames of a recording in order, though not always adjacent: long pauses have been left out."""

    frames: NDArray[np.void]

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, part: slice) -> "Window":
        return Window(self.frames[part])

    @property
    def seconds(self) -> float:
        return len(self) * FRAME_SECONDS

    @property
    def voiced(self) -> NDArray[np.bool_]:
        return np.asarray(self.frames["voice"] > VOICED)

    @property
    def voiced_seconds(self) -> float:
        return int(self.voiced.sum()) * FRAME_SECONDS

    @property
    def divisible(self) -> bool:
        return len(self) > DIVISIBLE

    def sound(self) -> NDArray[np.float32]:
        return _levelled(self.frames["sound"].ravel())

    def time_of(self, frame: int) -> float:
        """Seconds into the recording."""
        return int(self.frames["number"][frame]) * FRAME_SECONDS

    def next_pause(self, frame: int) -> int:
        """The first frame from this one on that is well inside a pause, or else the end."""
        quiet = np.flatnonzero(_mean_around(self.voiced, PAUSE // 2)[frame:] == 0)
        return frame + int(quiet[0]) if len(quiet) else len(self)

    def halves(self) -> list["Window"]:
        return [
            half
            for half in self.split(len(self) // 3, len(self) * 2 // 3)
            if half.voiced_seconds > SYLLABLE_SECONDS
        ]

    def split(self, earliest: int, latest: int) -> tuple["Window", "Window"]:
        """Cut between two frames: in a pause if there is one, else where it is quietest."""
        frames = self.frames[earliest:latest]
        loudness = frames["sound"].astype(np.float32).std(axis=1)
        cost = _mean_around(frames["voice"], PAUSE) + _mean_around(loudness / (loudness.max() or 1), 1)
        cut = earliest + int(cost.argmin())
        return self[:cut], self[cut:]


class Cutter:
    """Works through a recording a stretch at a time, so that no call takes long."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self._position = 0
        self._uncut = Window(np.empty(0, FRAME_TYPE))

    @property
    def exhausted(self) -> bool:
        return self._position * FRAME >= len(self.samples)

    def advance(self) -> list[Window]:
        """The windows that the next stretch completes."""
        uncut = Window(np.concatenate([self._uncut.frames, self._speech_in_stretch()]))
        self._position += STRETCH
        windows = []
        while len(uncut) > WINDOW:
            window, uncut = uncut.split(WINDOW * 2 // 3, min(WINDOW, len(uncut) - CONTEXT))
            windows.append(window)
        self._uncut = uncut
        if self.exhausted:
            windows.append(uncut)
        return [window for window in windows if window.voiced_seconds > SYLLABLE_SECONDS]

    def _speech_in_stretch(self) -> NDArray[np.void]:
        first = max(0, self._position - CONTEXT)
        sound = self.samples[first * FRAME : (self._position + STRETCH + CONTEXT) * FRAME]
        sound = np.pad(sound, (0, -len(sound) % FRAME))
        frames = np.empty(len(sound) // FRAME, FRAME_TYPE)
        frames["number"] = first + np.arange(len(frames))
        frames["sound"] = sound.reshape(-1, FRAME)
        frames["voice"] = get_vad_model()(_levelled(sound)).ravel()
        near_speech = _mean_around(frames["voice"] > VOICED, MARGIN) > 0
        in_stretch = (self._position <= frames["number"]) & (frames["number"] < self._position + STRETCH)
        return frames[near_speech & in_stretch]


def _levelled(samples: Samples) -> NDArray[np.float32]:
    """At a usual volume: the voice detector misses faint speech."""
    sound = samples.astype(np.float32)
    sound -= sound.mean()
    return sound * (PEAK / max(float(np.abs(sound).max()), PEAK / MAX_GAIN))


def _mean_around(values: NDArray[np.generic], reach: int) -> NDArray[np.float64]:
    width = 2 * reach + 1
    return np.convolve(np.pad(values, reach, "edge"), np.full(width, 1 / width), "valid")
