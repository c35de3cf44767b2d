"""A chat answer as it is on the wire."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from engines.chat.types import FinishReason
from server.routes.generation_answer import Envelope, Logprob


class ChatFunction(TypedDict):
    name: NotRequired[str]
    arguments: str


class ChatCall(TypedDict):
    """In a stream, each piece has `index`, and only a call's first has `id`, `type` and the name."""

    index: NotRequired[int]
    id: NotRequired[str]
    type: NotRequired[Literal["function"]]
    function: ChatFunction


class ChatMessage(TypedDict, total=False):
    role: Literal["assistant"]
    content: str | None
    reasoning_content: str
    tool_calls: list[ChatCall]


class ChatLogprobs(TypedDict):
    content: list[Logprob]


class Outcome(TypedDict):
    index: int
    logprobs: ChatLogprobs | None
    finish_reason: FinishReason | None


class ChatChoice(Outcome):
    message: ChatMessage


class ChatChunkChoice(Outcome):
    delta: ChatMessage


class ChatCompletion(Envelope):
    object: Literal["chat.completion"]
    choices: list[ChatChoice]


class ChatChunk(Envelope):
    object: Literal["chat.completion.chunk"]
    choices: list[ChatChunkChoice]
