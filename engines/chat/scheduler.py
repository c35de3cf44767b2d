"""Continuous batching. One step is: choose the tokens to feed, run the model, record what it now holds."""

import time
from collections.abc import Callable, Iterator
from collections.abc import Sequence as Ordered
from dataclasses import dataclass, field
from itertools import islice

from engines.chat import drafts
from engines.chat.cache import PrefixCache, Slot, common_length
from engines.chat.model import Feed, Logits, Model

HEADROOM = 32  # cells kept free per running sequence when another is let in, lest it be paused at once
SHORT_FEED = 48  # a sampled token with those that a grammar forces after it, or a short prompt
WORTH_WAITING_FOR = 16  # tokens of a prompt that another sequence is about to compute


@dataclass(eq=False)
class Sequence:
    owner: str
    tokens: list[int]
    """The prompt, then the reply so far."""
    history: int = 0
    """Length of the prompt's finished turns, with which the conversation's next prompt will start."""
    reproducible: bool = False
    slot: Slot | None = None
    """None while it waits, and while it is paused."""
    cached: int | None = None
    """Prompt tokens that were found in the cache."""
    lookup: drafts.Lookup = field(default_factory=drafts.Lookup)

    @property
    def fed(self) -> int:
        return len(self.slot.tokens) if self.slot else 0

    @property
    def unfed(self) -> int:
        return len(self.tokens) - self.fed


@dataclass(frozen=True)
class Pace:
    """Tokens of prompt in one step."""

    alone: int
    beside_replies: int
    """Fewer, because each running reply waits for the step. Also the unit of a reproducible prefix."""

    def largest_batch(self, width: int) -> int:
        return max(self.alone, self.beside_replies + width * SHORT_FEED)


class Scheduler:
    def __init__(
        self, model: Model, width: int, pace: Pace, clock: Callable[[], float] = time.perf_counter
    ) -> None:
        """`width` sequences run at once. The model's further slots keep cached prefixes."""
        assert model.slots > width
        self.cache = PrefixCache(model)
        self.context = model.cells
        self._model = model
        self._width = width
        self._pace = pace
        self._clock = clock
        self._shortest_first = False
        self._costs = drafts.StepCosts()

    def step(self, sequences: Ordered[Sequence]) -> Iterator[tuple[Sequence, Logits]]:
        """Advance `sequences`, given oldest first, and yield each that is ready for its next token.

        The caller extends or releases it. If the new tokens were drafted, it is yielded again.
        """
        self._admit(sequences)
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
        """End or pause a sequence. Its tokens stay cached until the room is needed."""
        if sequence.slot:
            self.cache.release(sequence.slot)
            sequence.slot = None

    def warm_up(self, tokens: list[int]) -> None:
        """Decode once, and keep nothing."""
        sequence = Sequence("", tokens)
        for _ in self.step([sequence]):
            self._start_over([sequence])
        self._costs = drafts.StepCosts()  # a first step is far slower than the rest

    def _admit(self, sequences: Ordered[Sequence]) -> None:
        running = [sequence for sequence in sequences if sequence.slot]
        for sequence in sequences:
            if sequence.slot:
                continue
            live = len(self.cache.live_slots)
            if live == self._width:
                return
            if sequence.reproducible and not live:
                sequence.slot = self.cache.claim_alone(
                    sequence.owner, sequence.tokens, self._pace.beside_replies
                )
            else:
                source, length = self.cache.longest_match(sequence.owner, sequence.tokens)
                if any(
                    self._will_compute(other, sequence) >= length + WORTH_WAITING_FOR for other in running
                ):
                    continue
                promised = sum(other.unfed + HEADROOM for other in running) + len(sequence.tokens) - length
                if self.cache.live_cells_with(source, length) + promised > self.context:
                    return  # and nobody younger may pass it, or a long prompt would starve
                sequence.slot = self.cache.claim(sequence.owner, source, length)
            sequence.slot.history = sequence.history
            if sequence.cached is None:
                sequence.cached = sequence.fed
            running.append(sequence)

    def _will_compute(self, running: Sequence, waiting: Sequence) -> int:
        """How much of `waiting` could be copied from `running` once that has got further."""
        if running.owner != waiting.owner or running.unfed == 1:
            return 0
        shared = min(common_length(running.tokens, waiting.tokens), len(waiting.tokens) - 1)
        if self._model.rewinds:
            return shared if running.fed < shared else 0
        return running.history if running.fed <= running.history <= shared else 0

    def _choose(self, sequences: Ordered[Sequence]) -> list[tuple[Sequence, int]]:
        """How many tokens each feeds. To make room, evict cached prefixes, then pause the youngest."""
        running = [sequence for sequence in sequences if sequence.slot]
        while True:
            plan = self._share_out(running)
            if self.cache.used_cells + sum(count for _, count in plan) <= self.context:
                return plan
            if not self.cache.evict_oldest():
                self.release(running.pop())

    def _share_out(self, running: list[Sequence]) -> list[tuple[Sequence, int]]:
        """Replies and short prompts are fed whole. Longer prompts share a budget.

        The oldest and the shortest have it in turn, so that neither kind can hold the other up for long.
        """
        gently = any(sequence.unfed <= SHORT_FEED or sequence.reproducible for sequence in running)
        budget = self._pace.beside_replies if gently else self._pace.alone
        self._shortest_first = not self._shortest_first and len(running) > 1
        plan = []
        for sequence in sorted(running, key=lambda each: each.unfed) if self._shortest_first else running:
            count = sequence.unfed
            if count > SHORT_FEED:
                count = min(count, budget)
                budget -= count
            if not self._model.rewinds and sequence.fed < sequence.history:
                count = min(count, sequence.history - sequence.fed)
            if count:
                plan.append((sequence, count))
        return plan

    def _drafts(self, plan: list[tuple[Sequence, int]]) -> list[list[int]]:
        size = sum(count for _, count in plan)
        room = self.context - self.cache.used_cells - size
        if not self._model.rewinds or room < drafts.MOST_TOKENS or size >= drafts.MOST_TOKENS:
            return [[]] * len(plan)
        # Drafts follow the clock, and change the rounding, so a reply that must be repeatable has none.
        guesses = [
            sequence.lookup.guess(sequence.tokens)
            if count == sequence.unfed and not sequence.reproducible
            else []
            for sequence, count in plan
        ]
        offers = [
            (sequence.lookup.confidence, len(guess))
            for (sequence, _), guess in zip(plan, guesses, strict=True)
        ]
        return [
            guess[:length]
            for guess, length in zip(guesses, self._costs.draft_lengths(size, offers), strict=True)
        ]

    def _feed(self, sequence: Sequence, count: int, draft: list[int]) -> Feed:
        assert sequence.slot
        start = sequence.fed
        if not self._model.rewinds and 0 < start == sequence.history:
            self.cache.snapshot(sequence.slot)  # the next turn could not come back here otherwise
        outputs = 1 + len(draft) if count == sequence.unfed else 0
        return Feed(sequence.slot.number, start, sequence.tokens[start : start + count] + draft, outputs)

    def _decode(self, feeds: list[Feed]) -> list[Logits]:
        started = self._clock()
        logits = self._model.decode(feeds)
        self._costs.record(sum(len(feed.tokens) for feed in feeds), self._clock() - started)
        return logits

    def _verify(self, sequence: Sequence, rows: list[Logits]) -> Iterator[tuple[Sequence, Logits]]:
        slot, known = sequence.slot, len(sequence.tokens)
        assert slot
        draft, accepted = slot.tokens[known:], 0
        while sequence.slot and known + accepted == len(sequence.tokens):
            yield sequence, rows[accepted]
            accepted = common_length(draft, sequence.tokens[known:])
        if accepted < len(draft):
            self.cache.truncate(slot, known + accepted)

    def _record(self, plan: list[tuple[Sequence, int]], feeds: list[Feed]) -> None:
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
