"""How owners share places to run in: a worker's slots, and a chat model's sequences."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Protocol, TypeVar


class Owned(Protocol):
    owner: str


OwnedT = TypeVar("OwnedT", bound=Owned)


class Turns:
    def __init__(self) -> None:
        self._last: dict[str, int] = {}
        self._numbers = count(1)

    def due(self, waiting: Sequence[OwnedT], running: Sequence[OwnedT]) -> OwnedT:
        """The first of the owner who runs the fewest, and among those, whose last turn is longest ago."""
        held = _held(running)
        return min(waiting, key=lambda each: (held[each.owner], self._last.get(each.owner, 0)))

    def take(self, owner: str) -> None:
        self._last[owner] = next(self._numbers)


def most_dispensable(running: Sequence[OwnedT]) -> OwnedT:
    """The last of the owner who runs the most."""
    held = _held(running)
    return max(reversed(running), key=lambda each: held[each.owner])


def giving_way(running: Sequence[OwnedT], to: str) -> OwnedT | None:
    """The one to pause for this owner. None where a swap would only reverse the difference."""
    held = _held(running)
    return most_dispensable(running) if max(held.values(), default=0) - held[to] >= 2 else None


def _held(running: Sequence[Owned]) -> Counter[str]:
    return Counter(each.owner for each in running)
