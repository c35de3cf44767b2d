"""Which sequences have a slot, and with what already in it."""

from collections.abc import Sequence as Ordered

from engines.chat.cache import PrefixCache, Slot, common_length
from engines.chat.model import Model
from engines.chat.sequence import Sequence
from engines.turns import Turns, giving_way

HEADROOM = 32  # cells kept free per running sequence when another is let in, lest it be paused at once
WORTH_WAITING_FOR = 16  # tokens of a prompt that another sequence is about to compute


class Admission:
    def __init__(self, cache: PrefixCache, model: Model, width: int, reproducible_chunk: int) -> None:
        self._cache = cache
        self._model = model
        self._width = width
        self._chunk = reproducible_chunk
        self._turns = Turns()

    def admit(self, sequences: Ordered[Sequence]) -> None:
        """Owners take turns. Nobody passes one that lacks room, or a long prompt would starve."""
        waiting = [sequence for sequence in sequences if not sequence.slot]
        while waiting:
            running = [sequence for sequence in sequences if sequence.slot]
            due = self._turns.due(waiting, running)
            spare = giving_way(running, to=due.owner)
            if len(running) == self._width and not spare:
                return
            source, length = self._cache.longest_match(due.owner, due.tokens)
            if any(self._will_compute(other, due) >= length + WORTH_WAITING_FOR for other in running):
                waiting.remove(due)
            elif self._has_room(due, source, length, running):
                waiting.remove(due)
                self._start(due, source, length)
            elif spare:
                self.release(spare)
            else:
                return

    def release(self, sequence: Sequence) -> None:
        """End or pause a sequence. Its tokens stay cached until the room is needed."""
        if sequence.slot:
            self._cache.release(sequence.slot)
            sequence.slot = None

    def _has_room(
        self, sequence: Sequence, source: Slot | None, length: int, running: list[Sequence]
    ) -> bool:
        promised = sum(other.unfed + HEADROOM for other in running) + len(sequence.tokens) - length
        cells = self._cache.live_cells_with(source, length) + promised
        return len(running) < self._width and cells <= self._model.cells

    def _start(self, sequence: Sequence, source: Slot | None, length: int) -> None:
        if sequence.reproducible and not self._cache.live_slots:
            slot = self._cache.claim_alone(sequence.owner, sequence.tokens, self._chunk)
        else:
            slot = self._cache.claim(sequence.owner, source, length)
        sequence.slot, slot.history = slot, sequence.history
        if sequence.cached is None:
            sequence.cached = sequence.fed
        self._turns.take(sequence.owner)

    def _will_compute(self, running: Sequence, waiting: Sequence) -> int:
        """How much of `waiting` could be copied from `running` once that has got further."""
        if running.owner != waiting.owner or running.unfed == 1:
            return 0
        shared = min(common_length(running.tokens, waiting.tokens), len(waiting.tokens) - 1)
        if self._model.rewinds:
            return shared if running.fed < shared else 0
        return running.history if running.fed <= running.history <= shared else 0
