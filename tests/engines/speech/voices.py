"""Synthetic speech, and the files that people put speech in."""

import io
import subprocess
from functools import cache

import av
import numpy as np
from faster_whisper import decode_audio
from PIL import Image

from scripts.quality.sounds import RATE

SENTENCE = "Good morning, my name is David and I live in London."


@cache
def spoken(text=SENTENCE, voice="en-us"):
    """Mono samples at 16 kHz, with no silence at either end."""
    command = ["espeak-ng", "-v", voice, "-s", "150", "--stdout", text]
    sound = decode_audio(io.BytesIO(subprocess.run(command, check=True, capture_output=True).stdout))
    audible = np.flatnonzero(np.abs(sound) > 0.01)
    return sound[audible[0] : audible[-1]]


def resampled(sound, rate):
    length = round(len(sound) * rate / RATE)
    return np.fft.irfft(np.fft.rfft(sound), length) * length / len(sound)


def encoded(sound, container, codec, rate=48_000, *, cover=False, options=None, codec_options=None):
    file = io.BytesIO()
    with av.open(file, "w", container, container_options=options) as output:
        stream = output.add_stream(codec, rate, codec_options, layout="mono")
        if cover:
            _attach_cover(output)
        frame = av.AudioFrame.from_ndarray(np.float32([sound]), "flt", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def mp3(sound, rate=44_100, **settings):
    return encoded(sound, "mp3", "libmp3lame", rate, **settings)


def _attach_cover(output):
    stream = output.add_stream("png", width=64, height=64, pix_fmt="rgb24")
    stream.disposition = av.stream.Disposition.attached_pic
    output.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 64), "red"))))
