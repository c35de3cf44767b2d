"""How long requests have waited for a slot."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from operator import add

BOUNDS = (0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, math.inf)


@dataclass(frozen=True)
class Waits:
    """A histogram. Those of several copies of an engine add up."""

    counts: tuple[int, ...] = (0,) * len(BOUNDS)
    """Of the waits that are within each of `BOUNDS`, and beyond the one before it."""
    seconds: float = 0

    @classmethod
    def of(cls, seconds: float) -> "Waits":
        bucket = bisect_left(BOUNDS, seconds)
        return cls((0,) * bucket + (1,) + (0,) * (len(BOUNDS) - bucket - 1), seconds)

    def __add__(self, other: "Waits") -> "Waits":
        return Waits(tuple(map(add, self.counts, other.counts)), self.seconds + other.seconds)
