"""All that a route sees of an engine: plain requests in, plain events out, and a status."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from engines.settings import Device

RequestT = TypeVar("RequestT")
EventT = TypeVar("EventT")

State = Literal["loading", "ready", "failed", "off"]


@dataclass(frozen=True)
class Description:
    """What is loaded, which may differ from what was configured."""

    model: str
    device: Device | None = None
    languages: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """Why the model or the device is not the first choice."""


@dataclass(frozen=True)
class Status:
    state: State
    description: Description
    reason: str | None
    """Why requests are refused, unless the state is ready."""
    capacity: int
    inflight: int
    queued: int


class Service(ABC, Generic[RequestT, EventT]):
    @abstractmethod
    def start(self) -> None:
        """Begin to load, and return at once."""

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def submit(self, request: RequestT) -> AbstractAsyncContextManager[AsyncIterator[EventT]]:
        """Entering raises if the request is refused. Leaving early cancels the work."""

    async def run(self, request: RequestT) -> EventT:
        """The result of a request that has only one."""
        async with self.submit(request) as events:
            [result] = [event async for event in events]
        return result
