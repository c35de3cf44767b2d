"""Batches the windows of all running requests, and averages each text's windows into one vector."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from engines.embeddings.types import EmbeddingRequest, Embeddings, Vectors
from engines.embeddings.windows import Window, Windower
from engines.engine import Engine, Job
from engines.errors import InvalidInput, UnusableOutput

# Padding is computed like text, so a batch ends where one more call would cost less than its padding.
PADDING_SHARE = 1 / 8


class Encoder(Protocol):
    """A model on a device."""

    windower: Windower
    batch_tokens: int

    def encode(self, windows: Sequence[Window]) -> Vectors: ...


@dataclass(eq=False)
class Work:
    waiting: dict[int, tuple[int, Window]]
    """The windows still to be encoded, by number, each with the index of its text."""
    sums: Vectors
    tokens: int
    last_turn: float = field(default_factory=time.monotonic)


class Piece(NamedTuple):
    work: Work
    number: int
    text: int
    window: Window


class EmbeddingEngine(Engine[EmbeddingRequest, Work, Embeddings]):
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._windower = encoder.windower
        self._dimensions: int

    def warm_up(self) -> None:
        [windows] = self._windower.split(["Is anybody there?"])
        self._dimensions = self._encode(windows).shape[1]

    def prepare(self, request: EmbeddingRequest) -> Work:
        if request.dimensions not in (None, self._dimensions):
            raise InvalidInput(
                f"dimensions: this model's vectors have {self._dimensions} dimensions, and no other size"
            )
        waiting = [
            (text, window)
            for text, windows in enumerate(self._windower.split(request.texts))
            for window in (windows[:1] if request.truncate else windows)
        ]
        return Work(
            waiting=dict(enumerate(waiting)),
            sums=np.zeros((len(request.texts), self._dimensions), np.float32),
            tokens=sum(len(window) for _, window in waiting),
        )

    def step(self, jobs: Sequence[Job[Work, Embeddings]]) -> None:
        batch = next_batch([job.work for job in jobs], self._encoder.batch_tokens)
        vectors = self._encode([piece.window for piece in batch])
        now = time.monotonic()
        for (work, number, text, window), vector in zip(batch, vectors, strict=True):
            work.sums[text] += self._windower.weight(window) * vector
            work.last_turn = now
            del work.waiting[number]
        for job in jobs:
            if not job.work.waiting:
                job.finish(Embeddings(unit(job.work.sums), job.work.tokens))

    def _encode(self, windows: Sequence[Window]) -> Vectors:
        vectors = self._encoder.encode(windows)
        if not np.isfinite(vectors).all():  # some models overflow in fp16
            raise UnusableOutput("the embedding model returned numbers that are not finite")
        return vectors


def next_batch(works: Sequence[Work], budget: int) -> list[Piece]:
    """Windows of like length from any request, among them one of the request that has waited longest."""
    due = min(works, key=lambda work: work.last_turn)
    pieces = [Piece(work, number, *entry) for work in works for number, entry in work.waiting.items()]
    pieces.sort(key=lambda piece: (-len(piece.window), piece.work.last_turn))
    return next(batch for batch in _batches(pieces, budget) if any(piece.work is due for piece in batch))


def _batches(longest_first: Sequence[Piece], budget: int) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    padding = 0
    for piece in longest_first:
        if batch:
            width = len(batch[0].window)
            padding += width - len(piece.window)
            if (len(batch) + 1) * width > budget or padding > PADDING_SHARE * budget:
                yield batch
                batch, padding = [], 0
        batch.append(piece)
    yield batch


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled: Vectors = vectors / np.maximum(lengths, 1e-12)
    return scaled
