"""The events of a streamed response as they are on the wire."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from server.errors import ErrorDetail
from server.routes.generation_answer import Logprob
from server.routes.responses.answer import Failure, ModelResponse, OutputItem, OutputText, SummaryText


class Numbered(TypedDict):
    sequence_number: NotRequired[int]  # added as the event goes out


class StatusEvent(Numbered):
    type: Literal[
        "response.created",
        "response.in_progress",
        "response.completed",
        "response.incomplete",
        "response.failed",
    ]
    response: ModelResponse


class ErrorEvent(Numbered, Failure):
    """OpenAI documents the flat fields. Its Python SDK raises only on seeing `error`."""

    type: Literal["error"]
    param: None
    error: ErrorDetail


class ItemEvent(Numbered):
    type: Literal["response.output_item.added", "response.output_item.done"]
    output_index: int
    item: OutputItem


class InItem(Numbered):
    item_id: str
    output_index: int


class InText(InItem):
    content_index: int


class TextPartEvent(InText):
    type: Literal["response.content_part.added", "response.content_part.done"]
    part: OutputText


class TextDeltaEvent(InText):
    type: Literal["response.output_text.delta"]
    delta: str
    logprobs: list[Logprob]


class TextDoneEvent(InText):
    type: Literal["response.output_text.done"]
    text: str
    logprobs: list[Logprob]


class InSummary(InItem):
    summary_index: int


class SummaryPartEvent(InSummary):
    type: Literal["response.reasoning_summary_part.added", "response.reasoning_summary_part.done"]
    part: SummaryText


class SummaryDeltaEvent(InSummary):
    type: Literal["response.reasoning_summary_text.delta"]
    delta: str


class SummaryDoneEvent(InSummary):
    type: Literal["response.reasoning_summary_text.done"]
    text: str


class ArgumentsDeltaEvent(InItem):
    type: Literal["response.function_call_arguments.delta"]
    delta: str


class ArgumentsDoneEvent(InItem):
    type: Literal["response.function_call_arguments.done"]
    name: str
    arguments: str


ResponseEvent = (
    (StatusEvent | ErrorEvent | ItemEvent)
    | (TextPartEvent | TextDeltaEvent | TextDoneEvent)
    | (SummaryPartEvent | SummaryDeltaEvent | SummaryDoneEvent)
    | (ArgumentsDeltaEvent | ArgumentsDoneEvent)
)
