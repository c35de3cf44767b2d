from dataclasses import dataclass, field

from engines.chat.cache import Slot
from engines.chat.drafts import Guess, Lookup


@dataclass(eq=False)
class Sequence:
    owner: str
    tokens: list[int]
    """The prompt, then the reply so far."""
    history: int = 0
    """Length of the prompt's finished turns, with which the conversation's next prompt will start."""
    reproducible: bool = False
    slot: Slot | None = None
    """None while it waits, and while it is paused."""
    cached: int | None = None
    """Prompt tokens that were found in the cache."""
    drafted: int = 0
    """Guessed tokens that the model has read."""
    accepted: int = 0
    """Those of them that the reply went on with."""
    lookup: Lookup = field(default_factory=Lookup)

    @property
    def fed(self) -> int:
        return len(self.slot.tokens) if self.slot else 0

    @property
    def unfed(self) -> int:
        return len(self.tokens) - self.fed

    def guess(self) -> Guess:
        """Drafts follow the clock and change the rounding, so a reply that must be repeatable has none."""
        return Guess([], 0) if self.reproducible else self.lookup.guess(self.tokens)
