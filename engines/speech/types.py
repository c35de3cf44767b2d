from dataclasses import dataclass, field

from engines.service import Request


@dataclass(frozen=True)
class SpeechRequest(Request):
    file: bytes = field(repr=False)
    file_field: str = "file"
    """What the caller named the file, for error messages."""
    language: str | None = None
    """A language tag. Detected when None."""
    translate: bool = False
    prompt: str = ""
    temperature: float = 0
    timed: bool = False
    """Whether the transcript needs segments and words, which take one more pass of the decoder."""


@dataclass(frozen=True)
class Word:
    text: str
    """With the space before it, if there is one."""
    start: float
    end: float
    probability: float
    tokens: tuple[int, ...]


@dataclass(frozen=True)
class Scores:
    """How the decoding of one window went, in Whisper's own terms."""

    temperature: float
    avg_logprob: float
    compression_ratio: float
    no_speech_prob: float


@dataclass(frozen=True)
class Segment:
    """A sentence, or as much of one as fits a subtitle."""

    words: tuple[Word, ...]
    window_start: float
    scores: Scores

    @property
    def text(self) -> str:
        return "".join(word.text for word in self.words)

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str | None
    """The spoken language. None if it was not given and nobody speaks."""
    seconds: float
    segments: tuple[Segment, ...]
    """Empty unless the request was timed."""
