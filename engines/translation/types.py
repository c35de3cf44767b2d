from dataclasses import dataclass


@dataclass(frozen=True)
class TranslationRequest:
    pass


@dataclass(frozen=True)
class Translation:
    pass
