"""The books of the KV cache: which tokens each slot holds, and which of them a new request can reuse."""

import itertools
from collections import Counter
from dataclasses import dataclass, field

from engines.chat.model import Model


@dataclass(eq=False)
class Slot:
    number: int
    owner: str = ""
    tokens: list[int] = field(default_factory=list)
    cells: list[int] = field(default_factory=list)
    live: bool = False
    """In use by a request. Any other slot is a cached prefix, and may be evicted."""
    history: int = 0
    """Length of the finished turns. A prompt that shares as much continues the same conversation."""
    reproducible: int = 0
    """Length of the prefix that holds the very numbers that a fresh server would compute."""


class PrefixCache:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._slots = [Slot(number) for number in range(model.slots)]  # least recently used first
        self._holders: Counter[int] = Counter()
        self._new_cells = itertools.count()

    @property
    def used_cells(self) -> int:
        return len(self._holders)

    @property
    def live_slots(self) -> list[Slot]:
        return [slot for slot in self._slots if slot.live]

    def longest_match(self, owner: str, tokens: list[int]) -> tuple[Slot | None, int]:
        """The slot that holds most of `tokens`, and how many. The last token is left, to get its logits."""
        best, best_length = None, 0
        for slot in self._slots:
            if slot.owner == owner:
                length = min(common_length(slot.tokens, tokens), len(tokens) - 1)
                if length > best_length and self._can_resume(slot, length):
                    best, best_length = slot, length
        return best, best_length

    def live_cells_with(self, source: Slot | None, length: int) -> int:
        """Cells that could not be evicted if this prefix were in use too."""
        prefix = source.cells[:length] if source else []
        return len(set(prefix).union(*(slot.cells for slot in self.live_slots)))

    def claim(self, owner: str, source: Slot | None, length: int) -> Slot:
        """A live slot that starts with the first `length` tokens of `source`."""
        if source and not source.live and length >= source.history:
            slot = source
            self.truncate(slot, length)
        else:
            slot = self._fork(source, length)
        slot.owner, slot.live = owner, True
        return slot

    def claim_alone(self, owner: str, tokens: list[int], chunk: int) -> Slot:
        """Empty the cache of all but a reproducible prefix of `tokens`, and claim that.

        Rounding depends on how tokens were batched and on where they lie in the cache. This gives a
        request the same numbers every time, whatever ran before it.
        """
        kept = max(self._slots, key=lambda slot: slot.reproducible)
        length = min(common_length(kept.tokens, tokens), len(tokens) - 1, kept.reproducible) // chunk * chunk
        if kept.owner != owner or not self._can_resume(kept, length):
            length = 0
        for slot in self._slots:
            self.truncate(slot, length if slot is kept else 0)
        kept.owner, kept.live = owner, True
        return kept

    def extend(self, slot: Slot, tokens: list[int]) -> None:
        cells = list(itertools.islice(self._new_cells, len(tokens)))
        slot.tokens += tokens
        slot.cells += cells
        self._holders.update(cells)

    def truncate(self, slot: Slot, length: int) -> None:
        self._model.truncate(slot.number, length)
        for cell in slot.cells[length:]:
            self._holders[cell] -= 1
            if not self._holders[cell]:
                self._holders.pop(cell)
        del slot.tokens[length:], slot.cells[length:]
        slot.reproducible = min(slot.reproducible, length)

    def release(self, slot: Slot) -> None:
        slot.live = False
        self._touch(slot)

    def snapshot(self, slot: Slot) -> None:
        """Keep the slot's present state as a cached prefix."""
        copy = self._fork(slot, len(slot.tokens))
        copy.owner, copy.history = slot.owner, len(slot.tokens)
        self._touch(copy)

    def evict_oldest(self) -> bool:
        victim = next((slot for slot in self._slots if slot.tokens and not slot.live), None)
        if victim:
            self.truncate(victim, 0)
        return victim is not None

    def clear_idle(self) -> None:
        for slot in self._slots:
            if not slot.live:
                self.truncate(slot, 0)

    def _can_resume(self, slot: Slot, length: int) -> bool:
        return length == len(slot.tokens) or self._model.can_rewind(slot.number, length)

    def _fork(self, source: Slot | None, length: int) -> Slot:
        idle = [slot for slot in self._slots if not slot.live and slot is not source]
        slot = next((slot for slot in idle if not slot.tokens), idle[0])
        self.truncate(slot, 0)
        if source:
            self._model.copy(source.number, slot.number, length)
            slot.tokens, slot.cells = source.tokens[:length], source.cells[:length]
            self._holders.update(slot.cells)
        return slot

    def _touch(self, slot: Slot) -> None:
        self._slots.remove(slot)
        self._slots.append(slot)


def common_length(first: list[int], second: list[int]) -> int:
    mismatches = itertools.compress(itertools.count(), map(int.__ne__, first, second))
    return next(mismatches, min(len(first), len(second)))
