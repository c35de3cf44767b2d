"""All that a route sees of an engine: plain requests in, plain events out, and a status."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from engines.settings import Device
from engines.waits import Waits

State = Literal["loading", "ready", "failed", "off"]


@dataclass(frozen=True, kw_only=True)
class Request:
    owner: str = ""
    """Owners share a queue fairly, and never share what is cached."""


RequestT = TypeVar("RequestT", bound=Request)
EventT = TypeVar("EventT")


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
class Progress:
    """Of a download or a conversion, in bytes."""

    task: str
    done: int
    total: int | None


@dataclass(frozen=True)
class Status:
    state: State
    description: Description
    reason: str | None
    """Why requests are refused, unless the state is ready."""
    capacity: int
    inflight: int
    queued: int
    copies: int
    """Of the engine, that are ready."""
    pool: str | None = None
    progress: Progress | None = None
    waits: Waits = field(default_factory=Waits)
    fatal: bool = False
    """It has failed in a way that should stop a start."""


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
