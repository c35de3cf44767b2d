from dataclasses import dataclass


@dataclass(frozen=True)
class SpeechRequest:
    pass


@dataclass(frozen=True)
class Transcript:
    pass
