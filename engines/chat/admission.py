"""Which waiting sequences get a slot, and with what already in it."""

from collections.abc import Sequence as Ordered

from engines.chat.cache import PrefixCache, common_length
from engines.chat.model import Model
from engines.chat.sequence import Sequence

HEADROOM = 32  # cells kept free per running sequence when another is let in, lest it be paused at once
WORTH_WAITING_FOR = 16  # tokens of a prompt that another sequence is about to compute


class Admission:
    def __init__(self, cache: PrefixCache, model: Model, width: int, reproducible_chunk: int) -> None:
        self._cache = cache
        self._model = model
        self._width = width
        self._chunk = reproducible_chunk

    def admit(self, sequences: Ordered[Sequence]) -> None:
        """Oldest first. Nobody passes one that lacks room, or a long prompt would starve."""
        cache = self._cache
        for sequence in (sequence for sequence in sequences if not sequence.slot):
            if len(cache.live_slots) == self._width:
                return
            if sequence.reproducible and not cache.live_slots:
                slot = cache.claim_alone(sequence.owner, sequence.tokens, self._chunk)
            else:
                running = [other for other in sequences if other.slot]
                source, length = cache.longest_match(sequence.owner, sequence.tokens)
                coming = max((self._will_compute(other, sequence) for other in running), default=0)
                if coming >= length + WORTH_WAITING_FOR:
                    continue
                promised = sum(other.unfed + HEADROOM for other in running) + len(sequence.tokens) - length
                if cache.live_cells_with(source, length) + promised > self._model.cells:
                    return
                slot = cache.claim(sequence.owner, source, length)
            sequence.slot, slot.history = slot, sequence.history
            if sequence.cached is None:
                sequence.cached = sequence.fed

    def _will_compute(self, running: Sequence, waiting: Sequence) -> int:
        """How much of `waiting` could be copied from `running` once that has got further."""
        if running.owner != waiting.owner or running.unfed == 1:
            return 0
        shared = min(common_length(running.tokens, waiting.tokens), len(waiting.tokens) - 1)
        if self._model.rewinds:
            return shared if running.fed < shared else 0
        return running.history if running.fed <= running.history <= shared else 0
