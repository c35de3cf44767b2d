"""A `Service` whose work is done by copies on Ray, and which outlives the death of one."""

import asyncio
import pickle
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from engines.errors import Busy, InferenceFailed, Unavailable
from engines.pool.balance import Balance
from engines.pool.census import Census
from engines.pool.errors import AllCopiesFailed
from engines.pool.replica import End
from engines.service import EventT, RequestT, Service, Status
from engines.settings import ServiceSettings

# If it is the request that kills its copy, it must not go on to kill a hundred.
MOST_ATTEMPTS = 3
PATIENCE_SECONDS = 0.1
ROOM_SECONDS = 0.25


class CopyDied(InferenceFailed):
    pass


class PoolService(Service[RequestT, EventT]):
    def __init__(
        self, name: str, settings: ServiceSettings, pool: str, handle: DeploymentHandle[Any]
    ) -> None:
        self._name = name
        self._handle = handle.options(method_name="answer", stream=True)
        self._census = Census(name, settings.model, pool, handle)
        self._balance = Balance(settings.slots)

    def start(self) -> None:
        self._census.start()

    def stop(self) -> None:
        self._census.stop()
        self._census.ask("stop")

    def status(self) -> Status:
        return self._census.status

    @asynccontextmanager
    async def submit(self, request: RequestT) -> AsyncIterator[AsyncIterator[EventT]]:
        async with aclosing(self._attempts(request)) as items:
            await anext(items)
            yield (item async for item in items if item is not None)

    async def _attempts(self, request: RequestT) -> AsyncGenerator[EventT | None, None]:
        """Yields None whenever a copy admits the request. Moves to another until an event has come."""
        failures: dict[str, CopyDied | Unavailable] = {}
        full: set[str] = set()
        admitted = answering = False
        while len(failures) < MOST_ATTEMPTS and (untried := self._ready_copies() - failures.keys()):
            try:
                with self._balance.place(request, untried - full or untried) as copy:
                    async with aclosing(self._call(copy, request)) as items:
                        async for item in items:
                            admitted, answering = True, answering or item is not None
                            yield item
                return
            except Busy:
                full.add(copy)
                if not any(map(self._balance.has_free_slot, untried - full)):
                    if not admitted:
                        raise
                    full.clear()  # it had a place on a copy that died, so it waits for another
                    await asyncio.sleep(ROOM_SECONDS)
            except (CopyDied, Unavailable) as error:
                if answering:
                    raise
                failures[copy] = error
        if any(isinstance(error, CopyDied) for error in failures.values()):
            raise AllCopiesFailed(
                f"{self._name} failed on each copy that it was sent to ({len(failures)}) before it answered"
            )
        raise next(iter(failures.values()), Unavailable(self.status().reason or f"{self._name} has no copy"))

    def _ready_copies(self) -> set[str]:
        if self.status().state == "off":
            return set()
        return {name for name, copy in self._census.copies.items() if copy.state == "ready"}

    async def _call(self, copy: str, request: RequestT) -> AsyncGenerator[EventT | None, None]:
        response: Any = self._handle.options(session_id=copy).remote(request)
        ended = False
        try:
            message = await self._unless_gone(copy, anext(response))
            self._census.hurry()
            while True:
                for item in pickle.loads(message):
                    if ended := isinstance(item, End):
                        if item.error:
                            raise item.error
                        return
                    yield item
                message = await anext(response)
        except RayServeException:
            raise Unavailable(f"{self._name} has no copy") from None
        except RayError as error:
            raise CopyDied(f"the copy of {self._name} that had the request died") from error
        finally:
            self._census.hurry()
            if not ended:
                with suppress(RayError, RayServeException):  # whatever ended the call is raised again here
                    response.cancel()

    async def _unless_gone(self, copy: str, first_message: Awaitable[bytes]) -> bytes:
        """Ray would hold a call to a copy that has just died for ever."""
        waiting = asyncio.ensure_future(first_message)
        waiting.add_done_callback(lambda _: waiting.cancelled() or waiting.exception())  # seen, if abandoned
        try:
            while not (await asyncio.wait([waiting], timeout=PATIENCE_SECONDS))[0]:
                self._census.hurry()
                if copy not in self._census.copies:
                    raise Unavailable(f"{self._name} has lost a copy, and Ray is starting another")
            return waiting.result()
        finally:
            waiting.cancel()
