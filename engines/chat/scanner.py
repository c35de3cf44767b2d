"""Reads text that arrives in pieces, so that a parser can be written as if it had all of it."""

from collections.abc import Callable, Collection, Generator
from typing import TypeVar

T = TypeVar("T")
Reading = Generator[None, None, T]
"""Yields whenever it needs more text."""
Sink = Callable[[str], None]


def discard(text: str) -> None:
    pass


class Scanner:
    def __init__(self) -> None:
        self.unread = ""
        self.ended = False

    def until(self, markers: Collection[str], sink: Sink = discard) -> Reading[str | None]:
        """Pass text to `sink` up to the first marker, and return that; None if the text ends first.

        Text that may turn out to begin a marker is held back until that is known.
        """
        initials = {marker[0] for marker in markers}
        while True:
            text = self.unread
            if found := [
                (start + len(marker), start, marker)
                for marker in markers
                if (start := text.find(marker)) >= 0
            ]:
                end, start, marker = min(found)  # the first to be complete, however the text was cut
                self.unread = text[end:]
                sink(text[:start])
                return marker
            if self.ended:
                self.unread = ""
                sink(text)
                return None
            candidates = (start for start, letter in enumerate(text) if letter in initials)
            held = next((start for start in candidates if _begins_one(text[start:], markers)), len(text))
            self.unread = text[held:]
            sink(text[:held])
            yield

    def opening(self, markers: Collection[str]) -> Reading[str | None]:
        """Skip white space, then take and return a marker if one comes next."""
        while True:
            self.unread = self.unread.lstrip()
            for marker in markers:
                if self.unread.startswith(marker):
                    self.unread = self.unread[len(marker) :]
                    return marker
            if self.ended or (self.unread and not _begins_one(self.unread, markers)):
                return None
            yield


def _begins_one(text: str, markers: Collection[str]) -> bool:
    return any(marker.startswith(text) for marker in markers)
