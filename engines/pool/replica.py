"""One copy of a service: the `Worker` of a single process, inside a Ray Serve replica."""

import asyncio
import pickle
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

import ray
from ray import serve

from engines.chat.types import ChatRequest
from engines.errors import EngineError, explain
from engines.service import Request, Service, Status

# A message costs far more than an event, so a copy with many requests lets their events gather.
GATHER_PER_OTHER_REQUEST, LONGEST_GATHER = 0.035, 0.1


@dataclass(frozen=True)
class End:
    """Errors cross as values: Ray would wrap one that was raised, and log a message that may quote input."""

    error: EngineError | None = None


class Replica:
    """It takes calls while it loads, so that the front can tell its progress, or why it failed."""

    def __init__(self, make_worker: Callable[[], Service[Any, Any]]) -> None:
        self.worker = make_worker()
        self.worker.start()

    async def answer(self, request: Request) -> AsyncIterator[bytes]:
        """Pickled lists of None for "admitted", the events, and an `End`.

        The first event and the `End` never wait, and a result and its `End` arrive together or not at all.
        """
        outbox: asyncio.Queue[object] = asyncio.Queue()
        working = asyncio.create_task(self._work(request, outbox.put_nowait))
        try:
            while not (working.done() and outbox.empty()):
                items = [await outbox.get()]
                items += [outbox.get_nowait() for _ in range(outbox.qsize())]
                yield pickle.dumps(items)
                if items[-1] is not None and (others := self.worker.status().inflight - 1) > 0:
                    await asyncio.wait(
                        [working], timeout=min(GATHER_PER_OTHER_REQUEST * others, LONGEST_GATHER)
                    )
        finally:
            working.cancel()

    async def report(self) -> tuple[str, Status]:
        return serve.get_replica_context().replica_id.unique_id, self.worker.status()

    async def stop(self) -> None:
        await asyncio.to_thread(self.worker.stop)

    async def reconfigure(self, _: object) -> None:
        """Close the gRPC port that Serve opens on every interface, just before it calls this.

        It is for a transport that we do not use, and Serve has no setting for it.
        """
        [actor] = ray._private.worker.global_worker.actors.values()
        await actor._replica_impl._server.stop(grace=None)

    async def _work(self, request: Request, send: Callable[[object], None]) -> None:
        try:
            async with self.worker.submit(request) as events:
                send(None)
                if isinstance(request, ChatRequest) and request.stream:
                    async for event in events:
                        send(event)
                else:  # until it is whole the client has seen nothing, so another copy could still answer
                    for event in [event async for event in events]:
                        send(event)
        except Exception as error:
            send(End(explain(error)))
        else:
            send(End())
