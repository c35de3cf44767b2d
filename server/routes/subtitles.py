"""SubRip and WebVTT."""

import html
from collections.abc import Iterator, Sequence

from engines.speech.types import Segment

SHORTEST_CUE = 1.0  # seconds that a cue stays up, if the next one leaves it the time


def srt(segments: Sequence[Segment]) -> str:
    cues = enumerate(_cues(segments, ","), 1)
    return "".join(f"{number}\n{times}\n{text}\n\n" for number, (times, text) in cues)


def vtt(segments: Sequence[Segment]) -> str:
    cues = _cues(segments, ".")
    return "WEBVTT\n\n" + "".join(f"{times}\n{html.escape(text, quote=False)}\n\n" for times, text in cues)


def _cues(segments: Sequence[Segment], point: str) -> Iterator[tuple[str, str]]:
    next_starts = [*(segment.start for segment in segments[1:]), float("inf")]
    for segment, next_start in zip(segments, next_starts, strict=False):
        end = max(segment.end, min(segment.start + SHORTEST_CUE, next_start), segment.start + 0.001)
        yield f"{_clock(segment.start, point)} --> {_clock(end, point)}", " ".join(segment.text.split())


def _clock(seconds: float, point: str) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"
