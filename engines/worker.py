"""The bounded queue in front of an engine, and the thread that owns the engine."""

import asyncio
import gc
import logging
import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any

from engines.allowance import Allowance
from engines.cuda import CudaUnusable
from engines.engine import Engine, Job
from engines.errors import Busy, Unavailable, explain, log_fault
from engines.lineup import Lineup
from engines.service import Description, EventT, Progress, RequestT, Service, State, Status
from engines.settings import ServiceSettings

logger = logging.getLogger(__name__)

# Few, because decoded audio and images are large and the cores belong to the models.
PREPARING_THREADS = 2
DECODED_BYTES = 2**30
STOP_SECONDS = 10
NICENESS = 5
# Requests sent together arrive milliseconds apart. Where a step is long, that is worth a moment's wait.
LINGER_SHARE, SHORTEST_LINGER, LONGEST_LINGER = 0.01, 0.001, 0.02
# Native parsers recurse on their input, and an overflow ends the process. Unused stack costs no memory.
STACK_BYTES = 128 * 2**20


class EngineThread(threading.Thread):
    """It may outlive `stop`, since nothing can interrupt a model that is loading."""

    def run(self) -> None:
        # On full cores the event loop must still get its turn. The libraries' own threads inherit this.
        if sys.platform == "linux":  # elsewhere it would apply to the whole process
            os.nice(NICENESS)
        super().run()


class Worker(Service[RequestT, EventT]):
    def __init__(
        self,
        name: str,
        settings: ServiceSettings,
        load: Callable[[], tuple[Engine[RequestT, Any, EventT], Description]],
        progress: Callable[[], Progress | None] = lambda: None,
    ) -> None:
        self._name = name
        self._settings = settings
        self._load = load
        self._progress = progress
        self._engine: Engine[RequestT, Any, EventT] | None = None
        self._description = Description(settings.model)
        self._state: State = "loading" if settings.enabled else "off"
        self._reason = "is still loading" if settings.enabled else "is switched off in the configuration"
        self._fatal = False

        # The event loop alone touches these two. They cover preparing, waiting and running.
        self._places = Allowance(
            settings.slots + settings.queue,
            lambda: self._busy(f"its {settings.slots} slots and its queue of {settings.queue} are full"),
        )
        self._memory = Allowance(DECODED_BYTES, lambda: self._busy("it holds all the input that it may"))
        self._lineup = Lineup(settings.slots)
        self._changed = threading.Condition()
        self._preparing = ThreadPoolExecutor(PREPARING_THREADS, thread_name_prefix=f"{name}-prepare")
        # The pool is first come, first served, so no owner may line up more in it than it runs at once.
        self._gates: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(PREPARING_THREADS))
        self._thread = EngineThread(target=self._own_engine, name=name, daemon=True)

    def start(self) -> None:
        if self._state == "loading":
            threading.stack_size(STACK_BYTES)
            self._thread.start()

    def stop(self) -> None:
        was_serving = self._state == "ready"
        self._enter("off", "is shutting down")
        self._preparing.shutdown(wait=False)
        if was_serving:
            self._thread.join(STOP_SECONDS)

    def status(self) -> Status:
        ready = self._state == "ready"
        inflight = sum(not job.done for job in self._lineup.running)
        return Status(
            state=self._state,
            description=self._description,
            reason=None if ready else f"{self._name} {self._reason}",
            capacity=self._settings.slots if ready else 0,
            inflight=inflight,
            queued=max(0, self._places.total - inflight),
            copies=int(ready),
            fatal=self._fatal and self._state == "failed",
            progress=self._progress() if self._state == "loading" else None,
            waits=self._lineup.waits,
        )

    @asynccontextmanager
    async def submit(self, request: RequestT) -> AsyncIterator[AsyncIterator[EventT]]:
        engine = self._ready_engine()
        with self._places.hold(request.owner):
            work = await self._prepare(engine, request)
            with self._memory.hold(request.owner, engine.held_bytes(work)):
                job: Job[Any, EventT] = Job(work, asyncio.get_running_loop(), request.owner)
                with self._changed:
                    if self._ready_engine() is not engine:
                        raise Unavailable(f"{self._name} was reloaded while it read the request")
                    self._lineup.add(job)
                    self._changed.notify()
                try:
                    yield job.events()
                finally:
                    with self._changed:
                        self._lineup.withdraw(job)

    def _ready_engine(self) -> Engine[RequestT, Any, EventT]:
        engine = self._engine
        if self._state != "ready" or not engine:
            raise Unavailable(f"{self._name} {self._reason}")
        return engine

    def _busy(self, cause: str) -> Busy:
        with self._changed:
            return Busy(f"{self._name} is busy: {cause}", self._lineup.seconds_to_clear())

    async def _prepare(self, engine: Engine[RequestT, Any, EventT], request: RequestT) -> Any:
        def prepare() -> Any:
            self._ready_engine()
            try:
                return engine.prepare_while(request, lambda: not ended.is_set())
            except BaseException as error:  # Rust panics are not Exceptions
                raise explain(error) from None

        ended = threading.Event()
        try:
            async with self._gates[request.owner]:
                return await asyncio.get_running_loop().run_in_executor(self._preparing, prepare)
        finally:
            ended.set()

    def _own_engine(self) -> None:
        while self._state == "loading":
            try:
                self._engine, self._description = self._load()
            except BaseException as error:
                logger.debug("%s failed to load", self._name, exc_info=True)
                self._fatal = isinstance(error, CudaUnusable)
                self._enter("failed", f"failed to load: {error}")
                return
            self._enter("ready", "")
            try:
                self._serve(self._engine)
            except BaseException as error:  # one that `_step` does not blame on a request
                log_fault(error)
                self._enter("loading", f"has stopped with {type(error).__name__}, and is being reloaded")
            self._unload(self._engine)
            if self._state == "loading":
                gc.collect()  # the new model needs the old one's memory

    def _serve(self, engine: Engine[RequestT, Any, EventT]) -> None:
        step_seconds = 0.0
        while jobs := self._next_jobs(engine, linger=min(LINGER_SHARE * step_seconds, LONGEST_LINGER)):
            started = time.monotonic()
            _step(engine, jobs)
            step_seconds = time.monotonic() - started

    def _next_jobs(self, engine: Engine[RequestT, Any, EventT], linger: float) -> list[Job[Any, EventT]]:
        """Sleeps while there is no work. Empty once stopped."""
        lineup = self._lineup
        with self._changed:
            while self._state == "ready":
                for job in lineup.drop_ended():
                    engine.release(job.work)
                if not lineup.running:
                    self._changed.wait_for(lambda: lineup.waiting or self._state != "ready")
                    if linger >= SHORTEST_LINGER:
                        self._changed.wait_for(lambda: len(lineup.waiting) >= self._settings.slots, linger)
                for job in lineup.fill():
                    engine.release(job.work)
                if lineup.running and self._state == "ready":
                    return lineup.running
        return []

    def _unload(self, engine: Engine[RequestT, Any, EventT]) -> None:
        with self._changed:
            for job in (*self._lineup.running, *self._lineup.waiting):
                job.fail(Unavailable(f"{self._name} {self._reason}"))
                self._lineup.withdraw(job)
            ended = self._lineup.drop_ended()
        self._engine = None
        with suppress(Exception):  # a broken engine may not even close
            for job in ended:
                engine.release(job.work)
            engine.close()

    def _enter(self, state: State, reason: str) -> None:
        with self._changed:
            if self._state != "off":
                self._state, self._reason = state, reason
                self._changed.notify_all()


def _step(engine: Engine[Any, Any, EventT], jobs: list[Job[Any, EventT]]) -> None:
    try:
        return engine.step(jobs)
    except Exception as error:
        if len(jobs) == 1:
            return jobs[0].fail(explain(error))
    for job in jobs:  # outside `except`, whose traceback would hold the failed batch's GPU memory
        if not job.done:
            _step(engine, [job])
    return None
