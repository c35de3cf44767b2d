"""What the engine needs of a backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

Pixels = NDArray[Any]
"""An 8-bit grey image."""
Quads = NDArray[Any]
"""Rectangles at any angle: shape (..., 4, 2), the corners clockwise as x and y."""
Checkpoint = Callable[[], None]
"""To be called between the parts of long work. It raises once the answer is no longer wanted."""


class Reading(NamedTuple):
    text: str
    confidence: float


class Reader(ABC):
    languages: tuple[str, ...]
    legible: float
    """A reading with less confidence than this is a stain or a picture."""
    sure: float
    """Text that is upside down never reads with this much confidence."""

    @abstractmethod
    def find_lines(self, page: Pixels, checkpoint: Checkpoint) -> Quads:
        """Where there is writing, in any order and either way up."""

    @abstractmethod
    def read_lines(self, strips: Sequence[Pixels]) -> list[Reading]:
        """Read strips that each hold one level line."""

    def close(self) -> None:  # noqa: B027
        """Free the models."""
