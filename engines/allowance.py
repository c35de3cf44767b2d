"""A limit that several owners share: places in a queue, or bytes in memory."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Allowance:
    """First come, first served, except that a busy owner cannot shut out a quiet one.

    Once the limit is reached, an owner may still go up to an equal share of it, or take a first helping.
    All owners together never hold more than twice the limit.
    """

    def __init__(self, limit: int, refusal: Callable[[], Exception]) -> None:
        self.total = 0
        self._limit = limit
        self._refusal = refusal
        self._held: Counter[str] = Counter()

    @contextmanager
    def hold(self, owner: str, amount: int = 1) -> Iterator[None]:
        if not self._has_room(owner, amount):
            raise self._refusal()
        self._change(owner, amount)
        try:
            yield
        finally:
            self._change(owner, -amount)

    def _has_room(self, owner: str, amount: int) -> bool:
        if not amount or not self.total or self.total + amount <= self._limit:
            return True
        held = self._held[owner]
        within_share = not held or held + amount <= self._limit / len(self._held)
        return within_share and self.total + amount <= 2 * self._limit

    def _change(self, owner: str, amount: int) -> None:
        self.total += amount
        self._held[owner] += amount
        if not self._held[owner]:
            del self._held[owner]
