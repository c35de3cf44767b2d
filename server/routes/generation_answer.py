"""The parts of an answer that more than one of the text routes write."""

from typing import NotRequired

from typing_extensions import TypedDict

from engines.chat.types import ChatRequest, TokenLogprob
from server.routes.generation import Writer, new_id


class Alternative(TypedDict):
    token: str
    logprob: float
    bytes: list[int]


class Logprob(Alternative):
    top_logprobs: list[Alternative]


def logprob(entry: TokenLogprob) -> Logprob:
    return {**_alternative(entry), "top_logprobs": [_alternative(other) for other in entry.alternatives]}


def _alternative(entry: TokenLogprob) -> Alternative:
    text = entry.token.decode(errors="replace")
    return {"token": text, "logprob": entry.logprob, "bytes": list(entry.token)}


class CachedTokens(TypedDict):
    cached_tokens: int


class ReasoningTokens(TypedDict):
    reasoning_tokens: int


class CompletionUsage(TypedDict):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: CachedTokens
    completion_tokens_details: ReasoningTokens


class Envelope(TypedDict):
    id: str
    created: int
    model: str
    usage: NotRequired[CompletionUsage | None]


class ChoicesWriter(Writer):
    """For the two routes that answer with a list of choices."""

    id_prefix: str

    def __init__(self, address: str, request: ChatRequest, usage_in_stream: bool) -> None:
        super().__init__(address, request)
        self.usage_in_stream = usage_in_stream
        self.envelope: Envelope = {"id": new_id(self.id_prefix), "created": self.created, "model": address}
        if usage_in_stream:
            self.envelope["usage"] = None

    def envelope_with_usage(self) -> Envelope:
        usage: CompletionUsage = {
            "prompt_tokens": self.usage.prompt_tokens,
            "completion_tokens": self.usage.completion_tokens,
            "total_tokens": self.usage.prompt_tokens + self.usage.completion_tokens,
            "prompt_tokens_details": {"cached_tokens": self.usage.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": self.usage.reasoning_tokens},
        }
        return {**self.envelope, "usage": usage}
