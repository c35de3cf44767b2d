"""Server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any

import orjson
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

KEEP_ALIVE = b": keep-alive\n\n"
KEEP_ALIVE_SECONDS = 5.0

Event = Mapping[str, Any]


class Framing:
    """How a stream is written. This is OpenAI's first way: events with no name, then [DONE]."""

    end = b"data: [DONE]\n\n"

    def frame(self, event: Event) -> bytes:
        return b"data: " + orjson.dumps(event) + b"\n\n"

    def failure(self, answer: Event) -> bytes:
        """The end of a stream that has failed, given what would have been the error response."""
        return self.frame(answer) + self.end


def last_words(scope: Scope, error_body: bytes) -> bytes:
    """How the request's open stream ends in an error."""
    framing: Framing = scope["framing"]
    return framing.failure(orjson.loads(error_body))


class EventStream(Response):
    """Opens `source` before the headers go out, so that a refusal still gets its own status."""

    media_type = "text/event-stream"

    def __init__(
        self,
        source: AbstractAsyncContextManager[AsyncIterator[Event]],
        framing: Framing,
        headers: Mapping[str, str],
    ) -> None:
        self._source = source
        self._framing = framing
        self._last_write = time.monotonic()
        self.status_code = 200
        self.init_headers({**headers, "Cache-Control": "no-cache", "X-Accel-Buffering": "no"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["framing"] = self._framing  # a deadline is raised outside the route, and answered there
        async with self._source as events:
            await send(
                {"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers}
            )
            keep_alive = asyncio.create_task(self._keep_alive(send))
            try:
                async for event in events:
                    await self._write(send, self._framing.frame(event))
            finally:
                keep_alive.cancel()
        await send({"type": "http.response.body", "body": self._framing.end})

    async def _keep_alive(self, send: Send) -> None:
        """Proxies and clients drop a silent connection, and a queue or a prefill can last minutes."""
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            if time.monotonic() - self._last_write >= KEEP_ALIVE_SECONDS / 2:
                await self._write(send, KEEP_ALIVE)

    async def _write(self, send: Send, body: bytes) -> None:
        self._last_write = time.monotonic()
        await send({"type": "http.response.body", "body": body, "more_body": True})
