from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from engines.service import Request

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool"]
FinishReason = Literal["stop", "length", "tool_calls"]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json
    strict: bool = False
    """Refuse a schema that cannot be enforced whole, rather than enforce what can be."""


ToolChoice = Literal["none", "auto", "required"] | Tool


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Json


@dataclass(frozen=True)
class Message:
    role: Role
    content: str = ""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""


@dataclass(frozen=True)
class Sampling:
    """None leaves a value to the model's own recommendation."""

    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    presence_penalty: float = 0
    frequency_penalty: float = 0
    repetition_penalty: float = 1
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    seed: int | None = None


@dataclass(frozen=True)
class ChatRequest(Request):
    messages: tuple[Message, ...]
    raw_prompts: tuple[str, ...] = ()
    """In place of messages: texts to continue, with no template. Each has its own `choices`."""
    tools: tuple[Tool, ...] = ()
    tool_choice: ToolChoice = "auto"
    parallel_tool_calls: bool = True
    response_format: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: Json | None = None
    reasoning: bool = False
    template_options: Json = field(default_factory=dict)
    sampling: Sampling = field(default_factory=Sampling)
    stop: tuple[str, ...] = ()
    max_tokens: int | None = None
    choices: int = 1
    top_logprobs: int | None = None
    """None for no log-probabilities; 0 for those of the chosen tokens alone."""
    stream: bool = False

    @property
    def must_call(self) -> bool:
        return self.tool_choice not in ("auto", "none")

    @property
    def callable_tools(self) -> tuple[Tool, ...]:
        if isinstance(self.tool_choice, Tool):
            return (self.tool_choice,)
        return () if self.tool_choice == "none" else self.tools


@dataclass(frozen=True)
class CallPiece:
    index: int
    name: str | None
    """Set on a call's first piece only."""
    arguments: str


@dataclass(frozen=True)
class TokenLogprob:
    token: bytes
    logprob: float
    alternatives: tuple["TokenLogprob", ...] = ()


@dataclass(frozen=True)
class Delta:
    """What one choice has gained since its last delta. Without `stream`, that is the whole reply."""

    choice: int
    content: str = ""
    reasoning: str = ""
    calls: tuple[CallPiece, ...] = ()
    logprobs: tuple[TokenLogprob, ...] = ()
    finish_reason: FinishReason | None = None


@dataclass(frozen=True)
class Usage:
    """A request's last event."""

    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    reasoning_tokens: int = 0
    """Those of the completion tokens that came inside the reasoning tags, or closed them."""
    first_token_seconds: float = 0
    """From the start of `prepare` to the first sampled token."""
    reply_seconds: float = 0
    """From the first token to the last."""
    model_seconds: float = 0
    """Of those, inside llama.cpp, for this and other requests."""
    drafted_tokens: int = 0
    accepted_tokens: int = 0


ChatEvent = Delta | Usage
