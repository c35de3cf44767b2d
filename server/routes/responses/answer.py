"""A response as it is on the wire."""

from typing import Literal

from typing_extensions import TypedDict

from engines.chat.types import Json
from server.routes.generation_answer import CachedTokens, Logprob, ReasoningTokens
from server.routes.generation_request import Effort

ItemStatus = Literal["in_progress", "completed", "incomplete"]
ResponseStatus = Literal[ItemStatus, "failed"]


class OutputText(TypedDict):
    type: Literal["output_text"]
    text: str
    annotations: list[Json]
    logprobs: list[Logprob]


class SummaryText(TypedDict):
    type: Literal["summary_text"]
    text: str


class Identified(TypedDict):
    id: str
    status: ItemStatus


class OutputMessage(Identified):
    type: Literal["message"]
    role: Literal["assistant"]
    content: list[OutputText]


class OutputReasoning(Identified):
    type: Literal["reasoning"]
    summary: list[SummaryText]


class OutputCall(Identified):
    type: Literal["function_call"]
    call_id: str
    name: str
    arguments: str


OutputItem = OutputMessage | OutputReasoning | OutputCall


class InputTokens(CachedTokens):
    cache_write_tokens: int


class ResponseUsage(TypedDict):
    input_tokens: int
    input_tokens_details: InputTokens
    output_tokens: int
    output_tokens_details: ReasoningTokens
    total_tokens: int


class Failure(TypedDict):
    code: str
    message: str


class Incomplete(TypedDict):
    reason: Literal["max_output_tokens"]


class Settings(TypedDict):
    """What a response repeats of its request."""

    instructions: str | None
    tools: list[Json]
    tool_choice: str | Json
    parallel_tool_calls: bool
    text: Json
    reasoning: dict[Literal["effort"], Effort]
    temperature: float | None
    top_p: float | None
    max_output_tokens: int | None
    metadata: dict[str, str]


class ModelResponse(Settings):
    id: str
    object: Literal["response"]
    created_at: int
    model: str
    status: ResponseStatus
    output: list[OutputItem]
    usage: ResponseUsage | None
    error: Failure | None
    incomplete_details: Incomplete | None
    store: Literal[False]
