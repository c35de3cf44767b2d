"""What the scheduler needs of a language model. Tests put a scripted one in its place."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]


class Feed(NamedTuple):
    """Tokens to append to one slot."""

    slot: int
    position: int
    tokens: list[int]
    outputs: int
    """For how many of the last tokens the logits are wanted."""


class Model(Protocol):
    cells: int
    """Tokens that the KV cache holds. A prefix that slots share is held once."""
    slots: int
    """Token sequences that the cache can tell apart."""
    rewinds: bool
    """False for a recurrent state, which can only move forward."""
    seconds: float
    """Spent on computing, so far."""

    def decode(self, feeds: Sequence[Feed]) -> list[Logits]:
        """The wanted logits of all feeds, in order; valid until the next call."""

    def can_rewind(self, slot: int, length: int) -> bool:
        """Whether the slot could go on from its first `length` tokens."""

    def copy(self, source: int, target: int, length: int) -> None: ...

    def truncate(self, slot: int, length: int) -> None: ...
