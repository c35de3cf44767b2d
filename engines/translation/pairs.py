"""Which pairs of languages a model serves, and how."""

from collections.abc import Callable
from dataclasses import dataclass

from engines.errors import InvalidInput, MissingCapability
from engines.translation import serbian
from engines.translation.families import Family, Prompt
from engines.translation.languages import is_language, match, same_language


@dataclass(frozen=True)
class Pair:
    source: str
    target: str
    prompt: Prompt
    before: Callable[[str], str] = str
    """Respells the source for the model."""
    after: Callable[[str], str] = str


class Pairs:
    def __init__(self, family: Family) -> None:
        self._family = family
        self.languages = tuple(sorted({*family.sources, *family.targets}))
        sources, targets = ", ".join(family.sources), ", ".join(family.targets)
        between = f"between {sources}" if sources == targets else f"from {sources} to {targets}"
        self._supported = f"The loaded model translates {between}"

    def reads(self, tag: str) -> bool:
        return match(tag, self._family.sources, loosely=True) is not None

    def check(self, field: str, tag: str) -> None:
        if not is_language(tag):
            raise InvalidInput(f"{field}: {tag} is not a language. {self._supported}")

    def find(self, source: str, target: str, *, detected: bool = False) -> Pair | None:
        """None when there is nothing to translate."""
        if same_language(source, target):
            return None
        read = match(source, self._family.sources, loosely=True)
        to_latin = same_language(target, "sr-Latn")
        written = match("sr" if to_latin else target, self._family.targets)
        if not read:
            how = " (detected in input)" if detected else ""
            raise MissingCapability(f"source_language: {source}{how} is not supported. {self._supported}")
        if not written:
            raise MissingCapability(f"target_language: {target} is not supported. {self._supported}")
        return Pair(
            read,
            written,
            self._family.prompt(read, written),
            before=serbian.to_cyrillic if read == "sr" and same_language(source, "sr-Latn") else str,
            after=serbian.to_latin if to_latin else str,
        )
