from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from engines.service import Request

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"


@dataclass(frozen=True)
class EmbeddingRequest(Request):
    texts: tuple[str, ...]
    truncate: bool = False
    """Embed only as much of each text as the model reads at once."""
    dimensions: int | None = None
    """The size that the caller expects."""


@dataclass(frozen=True)
class Embeddings:
    vectors: Vectors
    """One row of unit length for each text."""
    tokens: int
