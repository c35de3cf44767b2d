"""Holds a reply to its grammars, token by token."""

import re

import numpy as np
from llguidance import LLMatcher, LLParserLimits, LLTokenizer

from engines.chat.model import Logits
from engines.chat.schema import Unenforceable
from engines.errors import UnusableOutput

LIMITS = LLParserLimits(max_items_in_row=50_000, step_max_items=500_000, verbose_errors=False)
MOST_FORCED_BYTES = 32_768


class Constraint:
    """Allows what any of its grammars allows, until the reply rules that grammar out."""

    def __init__(self, matchers: dict[str, LLMatcher]) -> None:
        """`matchers` are by the request field that each comes from."""
        self._matchers = matchers

    def copy(self) -> "Constraint":
        return Constraint({field: matcher.deep_copy() for field, matcher in self._matchers.items()})

    @property
    def complete(self) -> bool:
        """Whether nothing but the end of the turn can follow."""
        return all(matcher.is_stopped() for matcher in self._matchers.values())

    @property
    def may_end(self) -> bool:
        return any(matcher.is_accepting() for matcher in self._matchers.values())

    def mask(self, logits: Logits) -> None:
        masks = [np.frombuffer(matcher.compute_bitmask(), np.uint8) for matcher in self._matchers.values()]
        self._check()
        allowed = np.unpackbits(np.bitwise_or.reduce(masks), count=len(logits), bitorder="little")
        np.putmask(logits, allowed == 0, -np.inf)

    def accept(self, token: int) -> None:
        for matcher in self._matchers.values():
            matcher.consume_token(token)
        alive = {field: matcher for field, matcher in self._matchers.items() if not matcher.is_error()}
        self._matchers = alive or self._matchers
        self._check()

    def forced_tokens(self) -> list[int]:
        """Tokens that must come next, and so need no step of the model each."""
        first, *others = self._matchers.values()
        return [] if others else first.compute_ff_tokens()

    def keep_only(self, field: str) -> None:
        if field not in self._matchers:
            raise UnusableOutput(f"the model's reply does not fit {field}")
        self._matchers = {field: self._matchers[field]}

    def _check(self) -> None:
        for field, matcher in self._matchers.items():
            if matcher.is_error():
                raise UnusableOutput(f"{field} could not be enforced any further: {_cause(matcher)}")


def compile_grammar(source: str, tokenizer: LLTokenizer) -> LLMatcher:
    matcher = LLMatcher(tokenizer, source, log_level=0, limits=LIMITS)
    trial = matcher.deep_copy()  # some faults show only once the grammar is in use
    trial.compute_bitmask()  # unlike the calls below, this finds the forced text without holding the GIL
    if len(trial.compute_ff_bytes()) > MOST_FORCED_BYTES:
        raise Unenforceable(f"it dictates more than {MOST_FORCED_BYTES:,} bytes in a row")
    for token in trial.compute_ff_tokens():  # one at a time, so that other threads have their turns
        trial.consume_token(token)
    trial.compute_bitmask()
    if trial.is_error():
        raise Unenforceable(_cause(trial))
    return matcher


def _cause(matcher: LLMatcher) -> str:
    """The error, without its place in a grammar that the caller never saw."""
    lines = [line for line in matcher.get_error().splitlines() if not re.match(r"\s*(\d+ )?\|", line)]
    return re.sub(r"^at [\d()]+: ", "", " ".join(" ".join(lines).split()))[:300]
