"""From the bytes of a file to mono samples at Whisper's rate."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from typing import Any, TypeVar

import av
import numpy as np
import soundfile
from av.container import InputContainer
from numpy.typing import NDArray

from engines.errors import Unavailable

RATE = 16_000
MAX_HOURS = 3
MAX_VALUES = MAX_HOURS * 3600 * 48_000 * 2  # bounds the work on files with many channels or a high rate
SOURCE_RATES = range(4_000, 768_001)
BLOCK = 2**16
LOST_SECONDS = 0.25  # an MP3 encoder's padding is counted in the packets, but is not sound
CUT_OFF_BYTES = 4096  # a recording that was interrupted may end in a fragment's header

SOUNDFILE_CONTAINERS = ("wav", "mp3", "flac")
# Containers that hold their own sound. FFmpeg also reads playlists and scripts, which name files and URLs.
CONTAINERS = (
    "wav,mp3,flac,ogg,matroska,mov,aac,loas,aiff,caf,w64,au,amr,asf,avi,flv,mpeg,mpegts,mxf,nut,rm,"
    "ac3,eac3,dts,truehd,ape,wv,tta,tak,shn,mpc,mpc8,dsf,dss,gsm,ilbc,qcp,oma,voc,sox,ircam,nistsphere"
)

Samples = NDArray[np.float16]
"""As small as 16-bit integers, but neither clips a hot float recording nor rounds a faint one away."""
Wanted = Callable[[], bool]
T = TypeVar("T")


class BadAudio(Exception):
    pass


def read_audio(file: bytes, wanted: Wanted = lambda: True) -> Samples:
    try:
        container, seconds = _measure(file, wanted)
        if container in SOUNDFILE_CONTAINERS:
            with suppress(soundfile.LibsndfileError):
                samples = _gather(_while(wanted, _soundfile_frames(file)))
                # libsndfile stops at damage, and trusts the length in a header even when more follows.
                if len(samples) / RATE > seconds - LOST_SECONDS:
                    return samples
                del samples
        samples = _gather(_ffmpeg_frames(file, wanted))
    except av.FFmpegError:
        raise BadAudio(
            "is not audio in a known format, or its header is damaged. "
            "Send WAV, MP3, FLAC, Ogg, WebM or M4A; playlists are not followed"
        ) from None
    if seconds and not len(samples):
        raise BadAudio("is damaged: none of its sound can be decoded")
    return samples


def _while(wanted: Wanted, parts: Iterable[T]) -> Iterator[T]:
    """Hours of sound take many seconds to decode, which would be lost to the requests behind them."""
    for part in parts:
        if not wanted():
            raise Unavailable("the request ended while its file was being decoded")
        yield part


def _open(file: bytes) -> InputContainer:
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
    return av.open(io.BytesIO(file), "r", container_options=options, metadata_errors="ignore")


def _track(container: InputContainer) -> av.AudioStream:
    track = container.streams.best("audio")
    if not isinstance(track, av.AudioStream) or not track.codec_context:
        raise BadAudio("has no audio track that can be decoded")
    return track


def _measure(file: bytes, wanted: Wanted) -> tuple[str, float]:
    """The kind of container and its length. Headers omit or misstate that, so the packets are counted."""
    with _open(file) as container:
        track = _track(container)
        tick, values_per_second = float(track.time_base or 0), track.rate * track.channels
        seconds, reached = 0.0, 0
        for packet in _while(wanted, container.demux()):
            reached = max(reached, (packet.pos or 0) + packet.size)
            if packet.stream.index == track.index:
                seconds += (packet.duration or 0) * tick
                _check_length(seconds, seconds * values_per_second)
        # Other containers find their place again after damage. An MP4 just ends, with fragments unread.
        if container.format.name.startswith("mov") and b"mfhd" in file[reached:-CUT_OFF_BYTES]:
            raise BadAudio(f"is damaged after {seconds:.0f} s, and the rest of its sound cannot be read")
        return container.format.name, seconds


def _check_length(seconds: float, values: float) -> None:
    if seconds > MAX_HOURS * 3600 + 1:
        raise BadAudio(f"is longer than the duration limit of {MAX_HOURS} hours; send it in parts")
    if values > MAX_VALUES * 1.01:
        raise BadAudio(f"holds more samples than the limit, which is {MAX_HOURS} hours of 48 kHz stereo")


def _soundfile_frames(file: bytes) -> Iterator[av.AudioFrame]:
    with soundfile.SoundFile(io.BytesIO(file)) as sound:
        while len(block := sound.read(BLOCK // sound.channels, "float32")):
            frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), "flt", f"{sound.channels} channels")
            frame.sample_rate = sound.samplerate
            yield frame


def _ffmpeg_frames(file: bytes, wanted: Wanted) -> Iterator[av.AudioFrame]:
    with _open(file) as container:
        for packet in _while(wanted, container.demux(_track(container))):
            with suppress(av.FFmpegError):  # a damaged packet costs only its own few milliseconds
                yield from packet.decode()


def _gather(frames: Iterable[av.AudioFrame]) -> Samples:
    gathered = bytearray()  # grows in place, where joining blocks would need the memory twice
    values = 0.0
    # The form can change in mid-file, as when recordings have been joined.
    for (rate, *_), run in groupby(frames, lambda f: (f.sample_rate, f.layout.name, f.format.name)):
        if rate not in SOURCE_RATES:
            raise BadAudio(f"has a sample rate of {rate:,} Hz; the limits are 4 and 768 kHz")
        resampler = av.AudioResampler("flt", rate=RATE, frame_size=RATE, threads=1)
        for frame in chain(run, [None]):
            for second in resampler.resample(frame):
                channels = second.to_ndarray().reshape(second.samples, -1)
                gathered += _mono(channels).tobytes()
                values += channels.size * rate / RATE
                _check_length(len(gathered) / 2 / RATE, values)  # packets can misstate their length too
    return np.frombuffer(gathered, np.float16)


def _mono(block: NDArray[Any]) -> Samples:
    limit = np.finfo(np.float16).max
    channels = np.nan_to_num(block.T.copy()).clip(-limit, limit)
    mix, levels = channels.mean(axis=0), channels.std(axis=1)
    if mix.std() * 2 * len(channels) < levels.max():  # channels in opposite phase have cancelled out
        mix = channels[levels.argmax()]
    return np.asarray(mix, np.float16)
