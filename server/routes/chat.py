"""POST /v1/chat/completions."""

from collections.abc import Iterator
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response

from engines.chat.types import CallPiece, Delta
from server.errors import ErrorAnswer
from server.operation import Operation
from server.routes.addresses import resolve
from server.routes.chat_answer import ChatCall, ChatChoice, ChatChunk, ChatCompletion, ChatMessage, Outcome
from server.routes.chat_request import ChatBody
from server.routes.generation import Models, generate, new_id
from server.routes.generation_answer import ChoicesWriter, logprob
from server.wire import read_json


@Operation(
    name="createChatCompletion",
    summary="Reply to a conversation",
    takes=ChatBody,
    gives=ChatCompletion,
    events=ChatChunk | ErrorAnswer,
)
async def complete(models: Models, request: Request) -> Response:
    body = await read_json(request, ChatBody)
    address, service = resolve(models, request.user, body.model)
    typed = body.typed(request.user.id)
    return await generate(service, ChatWriter(address, typed, body.stream_options.include_usage))


class ChatWriter(ChoicesWriter):
    id_prefix = "chatcmpl-"

    def whole(self, deltas: list[Delta]) -> ChatCompletion:
        choices = [self._choice(delta) for delta in deltas]
        return {**self.envelope_with_usage(), "object": "chat.completion", "choices": choices}

    def opening(self) -> Iterator[ChatChunk]:
        for index in range(self.request.choices):
            yield self._chunk(Delta(index), {"role": "assistant", "content": ""})

    def events(self, delta: Delta) -> Iterator[ChatChunk]:
        # Some clients stop reading a chunk once they see its finish_reason, so that goes alone.
        if (fields := _fields(delta)) or delta.logprobs:
            yield self._chunk(replace(delta, finish_reason=None), fields)
        if delta.finish_reason:
            yield self._chunk(replace(delta, logprobs=()), {})

    def closing(self) -> Iterator[ChatChunk]:
        if self.usage_in_stream:
            yield {**self.envelope_with_usage(), "object": "chat.completion.chunk", "choices": []}

    def _choice(self, delta: Delta) -> ChatChoice:
        message: ChatMessage = {"role": "assistant", "content": None if delta.calls else "", **_fields(delta)}
        for call in message.get("tool_calls", ()):
            del call["index"]
        return {**self._outcome(delta), "message": message}

    def _chunk(self, delta: Delta, fields: ChatMessage) -> ChatChunk:
        return {
            **self.envelope,
            "object": "chat.completion.chunk",
            "choices": [{**self._outcome(delta), "delta": fields}],
        }

    def _outcome(self, delta: Delta) -> Outcome:
        wanted = self.request.top_logprobs is not None
        return {
            "index": delta.choice,
            "logprobs": {"content": [logprob(entry) for entry in delta.logprobs]} if wanted else None,
            "finish_reason": delta.finish_reason,
        }


def _fields(delta: Delta) -> ChatMessage:
    fields: ChatMessage = {}
    if delta.content:
        fields["content"] = delta.content
    if delta.reasoning:
        fields["reasoning_content"] = delta.reasoning
    if delta.calls:
        fields["tool_calls"] = [_call(piece) for piece in delta.calls]
    return fields


def _call(piece: CallPiece) -> ChatCall:
    if piece.name is None:
        return {"index": piece.index, "function": {"arguments": piece.arguments}}
    return {
        "index": piece.index,
        "id": new_id("call_"),
        "type": "function",
        "function": {"name": piece.name, "arguments": piece.arguments},
    }
