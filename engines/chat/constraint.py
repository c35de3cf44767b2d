"""Holds a reply to its grammars, token by token."""

from collections.abc import Mapping

import numpy as np
from llguidance import LLMatcher, LLParserLimits, LLTokenizer

from engines.chat.model import Logits
from engines.errors import InvalidInput, UnusableOutput

QUIET = LLParserLimits(verbose_errors=False)


class Constraint:
    """Allows what any of its grammars allows, until the reply rules that grammar out."""

    def __init__(self, matchers: dict[str, LLMatcher]) -> None:
        self._matchers = matchers

    @classmethod
    def compile(cls, grammars: Mapping[str, str], tokenizer: LLTokenizer) -> "Constraint":
        """`grammars` holds Lark sources, by the request field that each comes from."""
        matchers = {}
        for field, source in grammars.items():
            matcher = matchers[field] = LLMatcher(tokenizer, source, log_level=0, limits=QUIET)
            matcher.compute_bitmask()  # some faults show only when the grammar is first used
            if matcher.is_error():
                raise InvalidInput(f"{field}: the schema cannot be enforced: {_cause(matcher)}")
        return cls(matchers)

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


def _cause(matcher: LLMatcher) -> str:
    """The error's first line, without its place in a grammar that the caller never saw."""
    line = matcher.get_error().partition("\n")[0]
    return (line.partition("): ")[2] if line.startswith("at ") else line)[:300]
