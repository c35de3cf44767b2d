from dataclasses import dataclass


@dataclass(frozen=True)
class OcrRequest:
    pass


@dataclass(frozen=True)
class OcrResult:
    pass
