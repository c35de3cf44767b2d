"""Continuous batching. One step is: choose the tokens to feed, run the model, record what it now holds."""

from collections.abc import Iterator
from collections.abc import Sequence as Ordered
from itertools import cycle, islice

from engines.chat.admission import Admission
from engines.chat.cache import PrefixCache, common_length
from engines.chat.drafts import MOST_TOKENS, Guess, StepCosts
from engines.chat.model import Feed, Logits, Model
from engines.chat.pace import Pace, Plan
from engines.chat.sequence import Sequence
from engines.turns import most_dispensable


class Scheduler:
    def __init__(self, model: Model, width: int, pace: Pace) -> None:
        """`width` sequences run at once. The model's further slots keep cached prefixes."""
        assert model.slots > width
        self.cache = PrefixCache(model)
        self.context = model.cells
        self._model = model
        self._admission = Admission(self.cache, model, width, pace.beside_replies)
        self._pace = pace
        self._width = width
        self._steps = 0
        self._costs = StepCosts()

    @property
    def model_seconds(self) -> float:
        return self._model.seconds

    def step(self, sequences: Ordered[Sequence]) -> Iterator[tuple[Sequence, Logits]]:
        """Advance `sequences`, given oldest first, and yield each that is ready for its next token.

        The caller extends or releases it. If the new tokens were drafted, it is yielded again.
        """
        self._admission.admit(sequences)
        self._steps += 1
        plan = self._choose(sequences)
        feeds = [self._feed(*entry, draft) for entry, draft in zip(plan, self._drafts(plan), strict=True)]
        try:
            logits = iter(self._decode(feeds) if feeds else ())
        except Exception:
            self._start_over(sequences)  # what a failed step left in the cache is unknown
            raise
        self._record(plan, feeds)
        for (sequence, _), feed in zip(plan, feeds, strict=True):
            if feed.outputs:
                yield from self._verify(sequence, list(islice(logits, feed.outputs)))

    def release(self, sequence: Sequence) -> None:
        self._admission.release(sequence)

    def warm_up(self, tokens: list[int]) -> None:
        """Decode once, and keep nothing, not even the cost: a first step is far slower than the rest."""
        outputs = 1
        if self._pace.rehearses:
            size = min(self._pace.largest_batch(self._width), self.context)
            tokens, outputs = list(islice(cycle(tokens), size)), min(size, max(self._width, MOST_TOKENS))
        self._model.decode([Feed(0, 0, tokens, outputs)])
        self._model.truncate(0, 0)

    def _choose(self, sequences: Ordered[Sequence]) -> Plan:
        """How many tokens each feeds. To make room, evict cached prefixes, then pause sequences."""
        running = [sequence for sequence in sequences if sequence.slot]
        while True:
            plan = self._pace.share_out(running, self._model.rewinds, shortest_first=self._steps % 2 == 1)
            if self.cache.used_cells + sum(count for _, count in plan) <= self.context:
                return plan
            if not self.cache.evict_oldest():
                self.release(paused := most_dispensable(running))
                running.remove(paused)

    def _drafts(self, plan: Plan) -> list[list[int]]:
        size = sum(count for _, count in plan)
        room = self.context - self.cache.used_cells - size
        if not self._model.rewinds or room < MOST_TOKENS or size >= MOST_TOKENS:
            return [[]] * len(plan)
        guesses = [sequence.guess() if count == sequence.unfed else Guess([], 0) for sequence, count in plan]
        return self._costs.worth_drafting(guesses, size)

    def _feed(self, sequence: Sequence, count: int, draft: list[int]) -> Feed:
        assert sequence.slot
        start = sequence.fed
        if not self._model.rewinds and 0 < start == sequence.history:
            self.cache.snapshot(sequence.slot)  # the next turn could not come back here otherwise
        outputs = 1 + len(draft) if count == sequence.unfed else 0
        return Feed(sequence.slot.number, start, sequence.tokens[start : start + count] + draft, outputs)

    def _decode(self, feeds: list[Feed]) -> list[Logits]:
        before = self.model_seconds
        logits = self._model.decode(feeds)
        self._costs.record(sum(len(feed.tokens) for feed in feeds), self.model_seconds - before)
        return logits

    def _verify(self, sequence: Sequence, rows: list[Logits]) -> Iterator[tuple[Sequence, Logits]]:
        slot, known = sequence.slot, len(sequence.tokens)
        assert slot
        draft, accepted = slot.tokens[known:], 0
        while sequence.slot and known + accepted == len(sequence.tokens):
            yield sequence, rows[accepted]
            accepted = common_length(draft, sequence.tokens[known:])
        sequence.drafted += len(draft)
        sequence.accepted += accepted
        if accepted < len(draft):
            self.cache.truncate(slot, known + accepted)

    def _record(self, plan: Plan, feeds: list[Feed]) -> None:
        for (sequence, count), feed in zip(plan, feeds, strict=True):
            slot = sequence.slot
            assert slot
            self.cache.extend(slot, feed.tokens)
            alone = len(plan) == 1 and self.cache.used_cells == sequence.fed
            if alone and count == self._pace.beside_replies and slot.reproducible == feed.position:
                slot.reproducible += count

    def _start_over(self, sequences: Ordered[Sequence]) -> None:
        for sequence in sequences:
            self.release(sequence)
        self.cache.clear_idle()
