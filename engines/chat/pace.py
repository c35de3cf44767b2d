"""How a step's tokens are shared out among the running sequences."""

from dataclasses import dataclass

from engines.chat.sequence import Sequence

SHORT_FEED = 48  # a sampled token with those that a grammar forces after it, or a short prompt

Plan = list[tuple[Sequence, int]]
"""How many tokens each sequence feeds."""


@dataclass(frozen=True)
class Pace:
    """Tokens of long prompts in one step."""

    alone: int
    beside_replies: int
    """Fewer, because each running reply waits for the step. Also the unit of a reproducible prefix."""
    rehearses: bool = False
    """Whether to warm up with the largest step. CUDA takes memory on first need, and aborts without it."""

    def largest_batch(self, width: int) -> int:
        return max(self.alone, self.beside_replies + width * SHORT_FEED)

    def share_out(self, running: list[Sequence], rewinds: bool, *, shortest_first: bool) -> Plan:
        """Replies and short prompts are fed whole. Longer prompts share a budget.

        The oldest and the shortest should have it in turn, so that neither holds the other up for long.
        """
        gently = any(sequence.unfed <= SHORT_FEED or sequence.reproducible for sequence in running)
        budget = self.beside_replies if gently else self.alone
        plan = []
        for sequence in sorted(running, key=lambda each: each.unfed) if shortest_first else running:
            count = sequence.unfed
            if count > SHORT_FEED:
                count = min(count, budget)
                budget -= count
            if not rewinds and sequence.fed < sequence.history:
                count = min(count, sequence.history - sequence.fed)  # stop there, for a snapshot
            if count:
                plan.append((sequence, count))
        return sorted(plan, key=lambda entry: running.index(entry[0]))
