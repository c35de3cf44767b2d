"""All that a worker sees of a loaded model."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from engines.errors import EngineError
from engines.service import EventT, RequestT
from engines.settings import Device

WorkT = TypeVar("WorkT")


class Job(Generic[WorkT, EventT]):
    """One request in an engine's hands, and the way from the engine's thread back to the caller."""

    def __init__(self, work: WorkT, loop: asyncio.AbstractEventLoop, owner: str = "") -> None:
        self.work = work
        self.owner = owner
        self.done = False
        """Finished, failed or cancelled. A long step may look at this to stop early."""
        self._loop = loop
        self._outbox: asyncio.Queue[tuple[EventT, ...] | EngineError | None] = asyncio.Queue()

    def emit(self, *events: EventT) -> None:
        self._send(events)

    def finish(self, *events: EventT) -> None:
        self.done = True
        self._send(events, None)

    def fail(self, error: EngineError) -> None:
        self.done = True
        self._send(error)

    async def events(self) -> AsyncIterator[EventT]:
        while (message := await self._outbox.get()) is not None:
            if isinstance(message, EngineError):
                raise message
            for event in message:
                yield event

    def _send(self, *messages: tuple[EventT, ...] | EngineError | None) -> None:
        def deliver() -> None:
            for message in messages:
                self._outbox.put_nowait(message)

        with suppress(RuntimeError):  # the loop has closed, so nobody is listening
            self._loop.call_soon_threadsafe(deliver)


class Engine(ABC, Generic[RequestT, WorkT, EventT]):
    """A loaded model. One thread owns it, and calls all methods but those that prepare and weigh work."""

    languages: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()
    device: Device | None = None
    """Set by an engine that runs in one place whatever was planned."""
    notes: tuple[str, ...] = ()

    @abstractmethod
    def prepare(self, request: RequestT) -> WorkT:
        """Check, decode and tokenise a request. Runs on other threads, several at once."""

    @abstractmethod
    def step(self, jobs: Sequence[Job[WorkT, EventT]]) -> None:
        """Advance the running jobs by one short batch, and finish those that are complete.

        Jobs arrive and leave between steps. If a step raises, each job is stepped again alone to find
        the one at fault, so record progress only after the model has answered.
        """

    @abstractmethod
    def warm_up(self) -> None:
        """Run one real inference, so that a broken model or device shows at start."""

    def prepare_while(self, request: RequestT, wanted: Callable[[], bool]) -> WorkT:
        """For an engine whose `prepare` can take long: it may raise once `wanted()` is false."""
        return self.prepare(request)

    def held_bytes(self, work: WorkT) -> int:
        """The size of decoded input, where that can be far more than the request's own."""
        return 0

    def release(self, work: WorkT) -> None:
        """Free a job's slot. It has ended, or is paused for another owner's job and may come back."""

    def close(self) -> None:
        """Free the model."""
