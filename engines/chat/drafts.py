"""Guesses a reply's next tokens from an earlier place in its own text, where that pays.

The model reads a draft in the same step as the last real token. Each token is still sampled from the
model's own logits, and the draft only saves steps for as long as it agrees, so replies do not change.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MATCH = 3  # tokens that must repeat before what followed them is a guess
MOST_TOKENS = 32  # in a step with drafts
WORTHWHILE = 1.05  # the least speed-up to draft for, since the estimates are rough


class Guess(NamedTuple):
    tokens: list[int]
    confidence: float
    """The chance that a token is right if those before it are."""


class Lookup:
    """Follows one sequence. It scores every guess, drafted or not, so it learns at no cost."""

    def __init__(self) -> None:
        self._confidence = 0.5
        self._text = ""  # one character a token, so that searching is str.rfind
        self._source: int | None = None

    def guess(self, tokens: list[int]) -> Guess:
        new = tokens[len(self._text) :]
        self._text += "".join(map(chr, new))
        for token in new:
            if self._source is None:
                break
            if token == tokens[self._source]:
                self._confidence += 0.2 * (0.99 - self._confidence)
                self._source += 1
            else:
                self._confidence *= 0.65
                self._source = None
        if self._source is None and (start := self._text.rfind(self._text[-MATCH:], 0, -1)) >= 0:
            self._source = start + MATCH
        following = [] if self._source is None else tokens[self._source : self._source + MOST_TOKENS]
        return Guess(following, self._confidence)


class StepCosts:
    """Seconds per step, by its number of tokens. On a CPU this is far from flat, and far from linear."""

    def __init__(self) -> None:
        self._seconds: dict[int, float] = {}

    def record(self, tokens: int, seconds: float) -> None:
        if tokens <= MOST_TOKENS:
            # Every estimate sinks a little, so that a size measured at a bad moment is tried again.
            self._seconds = {size: 0.9995 * cost for size, cost in self._seconds.items()}
            known = self._seconds.get(tokens, seconds)
            self._seconds[tokens] = known + 0.25 * (min(seconds, 2 * known) - known)

    def worth_drafting(self, guesses: Sequence[Guess], step: int) -> list[list[int]]:
        """As much of each guess as makes a step of `step` tokens yield the most tokens a second."""
        offers = [
            (guess.confidence**depth, index, token)
            for index, guess in enumerate(guesses)
            for depth, token in enumerate(guess.tokens, 1)
        ]
        offers = sorted(offers, key=lambda offer: -offer[0])[: MOST_TOKENS - step]
        drafts: list[list[int]] = [[] for _ in guesses]
        if offers and self._seconds:
            # Past the largest size measured the estimate is flat, which gets larger ones tried.
            sizes, seconds = zip(*sorted(self._seconds.items()), strict=True)
            costs = np.interp(np.arange(step, step + len(offers) + 1), sizes, seconds)
            rates = np.cumsum([len(guesses), *(chance for chance, *_ in offers)]) / costs
            rates[0] *= WORTHWHILE
            for _, index, token in offers[: rates.argmax()]:
                drafts[index].append(token)
        return drafts
