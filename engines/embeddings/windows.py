"""Text to windows of token ids, each short enough for the model to read at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

Window = list[int]


@dataclass(frozen=True)
class Layout:
    """How a model wants its input: `head` tokens (its start token and prompt), the text, `tail` tokens."""

    prompt: str
    head: int
    tail: int
    max_tokens: int


@dataclass(frozen=True)
class Windower:
    tokenizer: Tokenizer
    layout: Layout

    def split(self, texts: Sequence[str]) -> list[list[Window]]:
        """Each text's windows. The first is what sentence-transformers would read of it."""
        encodings = self.tokenizer.encode_batch_fast([self.layout.prompt + text for text in texts])
        return [self._cut(encoding.ids) for encoding in encodings]

    def weight(self, window: Window) -> int:
        """How much of the text a window holds. A blank text still has a vector."""
        return max(1, len(window) - self.layout.head - self.layout.tail)

    def _cut(self, ids: list[int]) -> list[Window]:
        if len(ids) <= self.layout.max_tokens:
            return [ids]
        start, end = self.layout.head, len(ids) - self.layout.tail
        head, body, tail = ids[:start], ids[start:end], ids[end:]
        room = self.layout.max_tokens - len(head) - len(tail)
        return [head + body[at : at + room] + tail for at in range(0, len(body), room)]


def pad(windows: Sequence[Window], least_width: int = 1) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Token ids and their attention mask."""
    lengths = np.array([len(window) for window in windows])
    mask = np.arange(max(least_width, lengths.max())) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = [token for window in windows for token in window]
    return ids, mask.astype(np.int64)
