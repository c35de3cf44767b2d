from dataclasses import dataclass

from engines.service import Request


@dataclass(frozen=True)
class TranslationRequest(Request):
    text: str
    target: str
    """A BCP 47 tag."""
    source: str | None = None
    """A BCP 47 tag, or None to detect it."""


@dataclass(frozen=True)
class Translation:
    text: str
    source: str | None
    """As given, or detected. None if it was not given and the text has no words."""
