"""Audio that is made on the spot: silence, noise, and long recordings joined from short ones."""

import io
from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
import soundfile
from numpy.typing import NDArray

RATE = 16_000

Sound = NDArray[np.floating]


def wav(sound: Sound, rate: int = RATE, subtype: str = "PCM_16") -> bytes:
    file = io.BytesIO()
    soundfile.write(file, sound, rate, subtype, format="WAV")
    return file.getvalue()


def silence(seconds: float) -> Sound:
    return np.zeros(round(seconds * RATE), np.float32)


def joined(sounds: Sequence[Sound], pauses: Sequence[float]) -> Sound:
    """The sounds one after another, each followed by the next of the pauses, in seconds."""
    return np.concatenate([np.append(sound, silence(pause)) for sound, pause in zip(sounds, cycle(pauses))])


def without_speech(seed: int = 0) -> Iterator[tuple[str, Sound]]:
    """Twenty clips: ten kinds of sound, each short and faint, then long and loud."""
    random = np.random.default_rng(seed)
    for seconds, peak in ((4, 0.003), (35, 0.5)):
        time = np.arange(seconds * RATE) / RATE
        white = random.standard_normal(len(time))
        pink = _tilted(white, 0.5)
        kinds = {
            "white noise": white,
            "pink noise": pink,
            "rumble": _tilted(white, 1),
            "surf": pink * (1.2 + np.sin(2 * np.pi * 0.3 * time)),
            "mains hum": _tones(time, 50, 100, 150, 250) + 0.02 * white,
            "ringing tone": _tones(time, 440, 480) * (time % 3 < 1),
            "plucked chord": _tones(time, 220, 277, 330, 440) * np.exp(-4 * (time % 0.75)),
            "clicks": white * (random.random(len(time)) < 0.0005),
            "knocks": pink * np.exp(-30 * (time % 0.6)),
        }
        yield f"silence, {seconds} s", silence(seconds)
        for kind, sound in kinds.items():
            yield f"{kind}, {seconds} s", sound * peak / np.abs(sound).max()


def _tilted(noise: Sound, slope: float) -> Sound:
    spectrum = np.fft.rfft(noise)
    return np.fft.irfft(spectrum / (np.fft.rfftfreq(len(noise), 1 / RATE) + 20) ** slope)


def _tones(time: Sound, *frequencies: float) -> Sound:
    return np.asarray(np.sin(2 * np.pi * np.outer(time, frequencies)).sum(axis=1))
