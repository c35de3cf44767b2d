"""The limits on a request that does work: how many per key, how large, how long."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from engines.errors import InvalidInput
from server.errors import DeadlinePassed, KeyBusy


class KeyConcurrency:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._running: Counter[str] = Counter()

    @contextmanager
    def hold(self, caller: str) -> Iterator[None]:
        if self._running[caller] >= self._limit:
            raise KeyBusy(
                f"this key already has {self._limit} requests running; --key-concurrency sets the limit"
            )
        self._running[caller] += 1
        try:
            yield
        finally:
            self._running[caller] -= 1


class GuardMiddleware:
    """Also cancels the route when its client leaves, which stops the engine's work on it."""

    def __init__(
        self, app: ASGIApp, concurrency: KeyConcurrency, seconds: float, body_bytes: int, size_hint: str
    ) -> None:
        self.app = app
        self.concurrency = concurrency
        self.seconds = seconds
        self.body_bytes = body_bytes
        self.size_hint = size_hint

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._check_size(int(Headers(scope=scope).get("content-length", 0)))
        with self.concurrency.hold(scope["user"]):
            try:
                async with asyncio.timeout(self.seconds) as deadline:
                    await self._serve(scope, receive, send, deadline)
            except TimeoutError:
                raise DeadlinePassed(
                    f"the request took more than {self.seconds:g} s; server.request_timeout sets the limit"
                ) from None

    async def _serve(self, scope: Scope, receive: Receive, send: Send, deadline: asyncio.Timeout) -> None:
        received = 0
        watcher: asyncio.Task[None] | None = None

        async def end_on_disconnect() -> None:
            await receive()  # after the body, the only message left
            if not deadline.expired():
                deadline.reschedule(0)  # the answer to that goes nowhere

        async def counted_receive() -> Message:
            nonlocal received, watcher
            message = await receive()
            if message["type"] == "http.disconnect":
                raise InvalidInput("the connection closed before the body was whole")
            received += len(message.get("body", b""))
            self._check_size(received)
            if not message.get("more_body"):
                watcher = asyncio.create_task(end_on_disconnect())
            return message

        try:
            await self.app(scope, counted_receive, send)
        finally:
            if watcher:
                watcher.cancel()

    def _check_size(self, size: int) -> None:
        if size > self.body_bytes:
            raise InvalidInput(f"the request body is over {self.body_bytes:,} bytes: {self.size_hint}")
