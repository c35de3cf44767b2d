"""One reply in the making: logits in, deltas out."""

import codecs

import numpy as np

from engines.chat.constraint import Constraint
from engines.chat.dialect import Dialect, Prompt
from engines.chat.grammar import reply_constraint
from engines.chat.model import Logits
from engines.chat.reply import ReplyParser
from engines.chat.sampling import Sampler, log_softmax
from engines.chat.types import ChatRequest, Delta, FinishReason, TokenLogprob

LEAST_LOGPROB = -9999.0  # JSON has no minus infinity


class Choice:
    def __init__(
        self,
        index: int,
        request: ChatRequest,
        prompt: Prompt,
        dialect: Dialect,
        constraint: Constraint | None,
        limit: int,
    ) -> None:
        self.length = 0
        self.finish_reason: FinishReason | None = None
        self._index = index
        self._limit = limit
        self._top_logprobs = request.top_logprobs
        self._dialect = dialect
        self._vocabulary = dialect.vocabulary
        self._constraint = constraint
        self._sampler = Sampler(
            request.sampling, index, banned=() if request.callable_tools else dialect.tool_tokens
        )
        self._parser = ReplyParser(request, prompt, dialect)
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._logprobs: list[TokenLogprob] = []
        self._reported_end = False

    @classmethod
    def alone(cls, request: ChatRequest, dialect: Dialect, limit: int) -> "Choice":
        prompt = dialect.prompt(request)
        return cls(0, request, prompt, dialect, reply_constraint(request, prompt, dialect), limit)

    @property
    def reasoning_length(self) -> int:
        return self._parser.reasoning_length

    def advance(self, logits: Logits) -> list[int]:
        """Sample a token. Returns it, with any that the grammar forces after it, for the model to read."""
        logprobs = None if self._top_logprobs is None else log_softmax(logits)
        token = self._pick(logits)
        if token is None:
            self._finish(ended=True)
            return []
        if logprobs is not None:
            self._logprobs.append(self._logprob(token, logprobs))
        self._append(token)
        return [token, *self.take_forced()]

    def take_forced(self) -> list[int]:
        """Append the tokens that the grammar leaves no choice about, and return them."""
        if not self._constraint or self.finish_reason or self._top_logprobs is not None:
            return []  # a log-probability needs the model's own opinion of every token
        taken = []
        for token in self._constraint.forced_tokens():
            if self.finish_reason or token in self._vocabulary.end_tokens:
                break
            self._append(token)
            taken.append(token)
        return taken

    def take_delta(self) -> Delta | None:
        parser = self._parser
        content, reasoning, calls = parser.content.take(), parser.reasoning.take(), parser.take_calls()
        if self._reported_end or not (content or reasoning or calls or self.finish_reason):
            return None
        self._reported_end = self.finish_reason is not None
        logprobs, self._logprobs = tuple(self._logprobs), []
        return Delta(self._index, content, reasoning, calls, logprobs, self.finish_reason)

    def _pick(self, logits: Logits) -> int | None:
        """None ends the turn."""
        if self._constraint:
            wish = logits.argmax() if self._parser.call_count and self._constraint.may_end else None
            self._constraint.mask(logits)
            if wish is not None and logits[wish] == -np.inf:
                return None  # it wants to go on in prose; the grammar would turn that into one more call
        token = self._sampler.pick(logits)
        return None if token in self._vocabulary.end_tokens else token

    def _append(self, token: int) -> None:
        self._sampler.accept(token)
        self._parser.feed(self._text(token))
        self.length += 1
        if self._constraint:
            self._constraint.accept(token)
            if self._parser.call_count:
                self._constraint.keep_only("tools")
        if self._parser.cut_off is not None or (self._constraint and self._constraint.complete):
            self._finish(ended=True)
        elif self.length == self._limit:
            self._finish(ended=False)

    def _text(self, token: int) -> str:
        if stand_in := self._dialect.stand_ins.get(token):
            return stand_in
        piece = b"" if token in self._vocabulary.control else self._vocabulary.piece(token)
        if self.length == 0 and self._dialect.leading_space:
            piece = piece.removeprefix(b" ")
        return self._utf8.decode(piece)

    def _finish(self, ended: bool) -> None:
        self._parser.end()  # half a character at the very end is dropped
        self.finish_reason = "length" if not ended else "tool_calls" if self._parser.call_count else "stop"
        cut_off = self._parser.cut_off or 0
        while (
            self._logprobs
            and (cut_off := cut_off - len(self._logprobs[-1].token.decode(errors="replace"))) >= 0
        ):
            self._logprobs.pop()

    def _logprob(self, token: int, logprobs: Logits) -> TokenLogprob:
        def entry(token: int, alternatives: tuple[TokenLogprob, ...] = ()) -> TokenLogprob:
            return TokenLogprob(
                self._vocabulary.piece(token), max(float(logprobs[token]), LEAST_LOGPROB), alternatives
            )

        count = self._top_logprobs
        best = np.argpartition(logprobs, -count)[-count:].tolist() if count else []
        return entry(token, tuple(entry(other) for other in sorted(best, key=lambda other: -logprobs[other])))
