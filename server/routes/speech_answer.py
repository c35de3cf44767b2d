"""A transcript as it is on the wire."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict


class SpokenWord(TypedDict):
    word: str
    start: float
    end: float
    probability: float


class SpokenSegment(TypedDict):
    id: int
    seek: int
    start: float
    end: float
    text: str
    tokens: list[int]
    temperature: float
    avg_logprob: float
    compression_ratio: float
    no_speech_prob: float


class SpeechAnswer(TypedDict):
    """The optional fields come with verbose_json."""

    text: str
    language: str
    duration: float
    task: NotRequired[Literal["transcribe", "translate"]]
    segments: NotRequired[list[SpokenSegment]]
    words: NotRequired[list[SpokenWord]]
