"""The one way from the three text routes to the chat engine. They differ only in how they read and write."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager

from starlette.responses import Response

from engines.chat.types import ChatEvent, ChatRequest, Delta, Usage
from server.routes.addresses import Chat
from server.sse import Event, EventStream, Framing
from server.wire import json_response

Models = Mapping[str, Chat]


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


class Writer(Framing, ABC):
    """Puts the engine's answer to one request in a route's format."""

    def __init__(self, address: str, request: ChatRequest) -> None:
        self.address = address
        self.request = request
        self.created = int(time.time())
        self.usage = Usage(0, 0, 0)
        """Known once the last delta is in."""

    @abstractmethod
    def whole(self, deltas: list[Delta]) -> object:
        """The answer without a stream, from one delta a choice."""

    @abstractmethod
    def opening(self) -> Iterable[Event]: ...

    @abstractmethod
    def events(self, delta: Delta) -> Iterable[Event]: ...

    @abstractmethod
    def closing(self) -> Iterable[Event]: ...

    @asynccontextmanager
    async def submit(self, service: Chat) -> AsyncIterator[AsyncIterator[Delta]]:
        async with service.submit(self.request) as events:
            yield self._deltas(events)

    async def _deltas(self, events: AsyncIterator[ChatEvent]) -> AsyncIterator[Delta]:
        async for event in events:
            if isinstance(event, Usage):
                self.usage = event
            else:
                yield event


async def generate(service: Chat, writer: Writer) -> Response:
    headers = {"X-Ompera-Model": writer.address}
    if writer.request.stream:
        return EventStream(_stream(service, writer), writer, headers)
    async with writer.submit(service) as deltas:
        return json_response(writer.whole([delta async for delta in deltas]), headers=headers)


@asynccontextmanager
async def _stream(service: Chat, writer: Writer) -> AsyncIterator[AsyncIterator[Event]]:
    async def events(deltas: AsyncIterator[Delta]) -> AsyncIterator[Event]:
        for event in writer.opening():
            yield event
        async for delta in deltas:
            for event in writer.events(delta):
                yield event
        for event in writer.closing():
            yield event

    async with writer.submit(service) as deltas:
        yield events(deltas)
