"""The engine's deltas as a response's items and events."""

from collections import deque
from collections.abc import AsyncIterator, Generator, Iterator
from contextlib import asynccontextmanager
from itertools import count
from typing import TypeVar

import orjson

from engines.chat.types import ChatRequest, Delta
from engines.errors import InvalidInput
from server.routes.addresses import Chat
from server.routes.generation import Writer, new_id
from server.routes.responses.answer import (
    Failure,
    ItemStatus,
    ModelResponse,
    ResponseStatus,
    ResponseUsage,
)
from server.routes.responses.events import ErrorEvent, ResponseEvent
from server.routes.responses.output import Call, Output, Reasoning, Text
from server.routes.responses.recent import Shelf
from server.routes.responses.request import ResponsesBody
from server.sse import Event

OutputT = TypeVar("OutputT", bound=Output)

FIELD_NAMES = {"messages": "input", "response_format": "text.format"}  # the engine's, and this route's


class ResponseWriter(Writer):
    end = b""

    def __init__(self, address: str, request: ChatRequest, body: ResponsesBody, shelf: Shelf) -> None:
        super().__init__(address, request)
        self._id = new_id("resp_")
        self._settings = body.settings(request)
        self._shelf = shelf if body.store else None
        self._status: ResponseStatus = "in_progress"
        self._failure: Failure | None = None
        self._output: list[Output] = []
        self._open: Output | None = None
        self._numbers = count()

    @asynccontextmanager
    async def submit(self, service: Chat) -> AsyncIterator[AsyncIterator[Delta]]:
        try:
            async with super().submit(service) as deltas:
                yield deltas
        except InvalidInput as error:
            field, colon, cause = str(error).partition(":")
            raise InvalidInput(FIELD_NAMES.get(field, field) + colon + cause) from None

    def whole(self, deltas: list[Delta]) -> ModelResponse:
        for delta in deltas:
            deque(self.events(delta), maxlen=0)
        return self._response()

    def opening(self) -> Iterator[ResponseEvent]:
        yield {"type": "response.created", "response": self._response()}
        yield {"type": "response.in_progress", "response": self._response()}

    def events(self, delta: Delta) -> Iterator[ResponseEvent]:
        if delta.reasoning:
            reasoning = yield from self._continue(Reasoning)
            yield reasoning.write(delta.reasoning)
        if delta.content or delta.logprobs or (delta.finish_reason and not self._output and not delta.calls):
            text = yield from self._continue(Text)
            yield text.write(delta.content, delta.logprobs)
        for piece in delta.calls:
            if piece.name is not None:
                yield from self._begin(Call(len(self._output), piece.name))
            assert isinstance(self._open, Call)
            if piece.arguments:
                yield self._open.write(piece.arguments)
        if delta.finish_reason:
            self._status = "incomplete" if delta.finish_reason == "length" else "completed"
            yield from self._close(self._status)

    def closing(self) -> Iterator[ResponseEvent]:
        if self._status == "completed":
            yield {"type": "response.completed", "response": self._response()}
        else:
            yield {"type": "response.incomplete", "response": self._response()}

    def frame(self, event: Event) -> bytes:
        numbered = {**event, "sequence_number": next(self._numbers)}
        return f"event: {event['type']}\n".encode() + super().frame(numbered)

    def failure(self, answer: Event) -> bytes:
        error = answer["error"]
        self._status, self._failure = "failed", {"code": "server_error", "message": error["message"]}
        if self._open:
            self._open.status = "incomplete"
        event: ErrorEvent = {
            "type": "error",
            "code": error["code"],
            "message": error["message"],
            "param": None,
            "error": error,
        }
        return self.frame(event) + self.frame({"type": "response.failed", "response": self._response()})

    def _continue(self, kind: type[OutputT]) -> Generator[ResponseEvent, None, OutputT]:
        if isinstance(self._open, kind):
            return self._open
        output = kind(len(self._output))
        yield from self._begin(output)
        return output

    def _begin(self, output: Output) -> Iterator[ResponseEvent]:
        yield from self._close("completed")
        self._open = output
        self._output.append(output)
        yield from output.open()

    def _close(self, status: ItemStatus) -> Iterator[ResponseEvent]:
        if output := self._open:
            self._open, output.status = None, status
            if self._shelf:
                self._shelf.keep(output.id, orjson.dumps(output.item()))
            yield from output.close()

    def _response(self) -> ModelResponse:
        return {
            "id": self._id,
            "object": "response",
            "created_at": self.created,
            "model": self.address,
            "status": self._status,
            "output": [output.item() for output in self._output],
            "usage": self._usage() if self._status in ("completed", "incomplete") else None,
            "error": self._failure,
            "incomplete_details": {"reason": "max_output_tokens"} if self._status == "incomplete" else None,
            "store": False,
            **self._settings,
        }

    def _usage(self) -> ResponseUsage:
        read, cached, written = (
            self.usage.prompt_tokens,
            self.usage.cached_tokens,
            self.usage.completion_tokens,
        )
        return {
            "input_tokens": read,
            "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": read - cached},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": self.usage.reasoning_tokens},
            "total_tokens": read + written,
        }
