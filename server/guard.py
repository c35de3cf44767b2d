"""The limits on a request that does work: how many per key, how large, how long."""

import asyncio
from contextlib import ExitStack
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from engines.errors import InvalidInput
from server.errors import ClientLeft, DeadlinePassed, ShuttingDown
from server.traffic import Traffic


@dataclass(frozen=True)
class BodyLimit:
    size: int
    hint: str
    """What to tell the sender of a larger body."""

    def check(self, size: int) -> None:
        if size > self.size:
            raise InvalidInput(f"the request body is over {self.size:,} bytes: {self.hint}")


class GuardMiddleware:
    """Also cancels the route when its client leaves, which stops the engine's work on it."""

    def __init__(self, app: ASGIApp, traffic: Traffic, seconds: float, limit: BodyLimit) -> None:
        self.app = app
        self.traffic = traffic
        self.seconds = seconds
        self.limit = limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        deadline = asyncio.timeout(self.seconds)
        with self.traffic.admit(scope["user"], deadline), ExitStack() as held:
            try:
                async with deadline:
                    upload = Upload(scope, receive, self.limit, self.traffic, held, deadline)
                    await self.app(scope, upload.receive, send)
            except TimeoutError:
                if upload.abandoned:
                    raise ClientLeft from None
                if self.traffic.over:
                    raise ShuttingDown from None
                raise DeadlinePassed(
                    f"the request took more than {self.seconds:g} s; server.request_timeout sets the limit"
                ) from None


class Upload:
    """Counts a body's bytes against the limits, and afterwards watches for the client to leave."""

    def __init__(
        self,
        scope: Scope,
        receive: Receive,
        limit: BodyLimit,
        traffic: Traffic,
        held: ExitStack,
        deadline: asyncio.Timeout,
    ) -> None:
        self.abandoned = False
        self._owner = scope["user"].id
        self._receive = receive
        self._limit = limit
        self._bodies = traffic.bodies
        self._held = held
        self._deadline = deadline
        self._received = self._reserved = 0
        headers = Headers(scope=scope)
        if headers.get("content-encoding", "identity").lower() != "identity":
            raise InvalidInput("the body should not be compressed; leave Content-Encoding out")
        self._reserve(int(headers.get("content-length", 0)))

    async def receive(self) -> Message:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise ClientLeft
        self._received += len(message.get("body", b""))
        if self._received > self._reserved:  # no length was declared. Doubling keeps the reservations few.
            self._reserve(max(self._received, min(2 * self._reserved, self._limit.size)))
        if not message.get("more_body"):
            self._held.callback(asyncio.create_task(self._end_on_disconnect()).cancel)
        return message

    def _reserve(self, size: int) -> None:
        self._limit.check(size)
        self._held.enter_context(self._bodies.hold(self._owner, size - self._reserved))
        self._reserved = size

    async def _end_on_disconnect(self) -> None:
        await self._receive()  # after the body, the only message left
        if not self._deadline.expired():
            self.abandoned = True
            self._deadline.reschedule(0)
