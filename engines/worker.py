"""The bounded queue in front of an engine, and the thread that owns the engine."""

import asyncio
import logging
import math
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

from engines.engine import Engine, Job
from engines.errors import Busy, Unavailable, explain
from engines.service import Description, EventT, RequestT, Service, State, Status
from engines.settings import ServiceSettings

logger = logging.getLogger(__name__)

# Few, because decoded audio and images are large and the cores belong to the models.
PREPARING_THREADS = 2
STOP_SECONDS = 10
# Requests sent together arrive milliseconds apart. Where a step is long, that is worth a moment's wait.
LINGER_SHARE, SHORTEST_LINGER, LONGEST_LINGER = 0.01, 0.001, 0.02
# Native parsers recurse on their input, and an overflow ends the process. Unused stack costs no memory.
STACK_BYTES = 128 * 2**20


class Worker(Service[RequestT, EventT]):
    def __init__(
        self,
        name: str,
        settings: ServiceSettings,
        load: Callable[[], tuple[Engine[RequestT, Any, EventT], Description]],
    ) -> None:
        self._name = name
        self._settings = settings
        self._load = load
        self._engine: Engine[RequestT, Any, EventT]
        self._description = Description(settings.model)
        self._state: State = "loading" if settings.enabled else "off"
        self._reason = "is still loading" if settings.enabled else "is switched off in the configuration"

        self._admitted = 0  # the event loop's own count: preparing, waiting and running
        self._seconds_per_request = 1.0
        self._waiting: deque[Job[Any, EventT]] = deque()
        self._running: list[Job[Any, EventT]] = []
        self._changed = threading.Condition()
        self._preparing = ThreadPoolExecutor(PREPARING_THREADS, thread_name_prefix=f"{name}-prepare")
        self._thread = threading.Thread(target=self._own_engine, name=name, daemon=True)

    def start(self) -> None:
        if self._state == "loading":
            threading.stack_size(STACK_BYTES)
            self._thread.start()

    def stop(self) -> None:
        was_serving = self._state == "ready"
        self._refuse("off", "is shutting down")
        self._preparing.shutdown(wait=False, cancel_futures=True)
        if was_serving:
            self._thread.join(STOP_SECONDS)

    def wait_until_loaded(self) -> None:
        """Or failed."""
        with self._changed:
            self._changed.wait_for(lambda: self._state != "loading")

    def status(self) -> Status:
        ready = self._state == "ready"
        inflight = sum(not job.done for job in self._running)
        return Status(
            state=self._state,
            description=self._description,
            reason=None if ready else f"{self._name} {self._reason}",
            capacity=self._settings.slots if ready else 0,
            inflight=inflight,
            queued=max(0, self._admitted - inflight),
        )

    @asynccontextmanager
    async def submit(self, request: RequestT) -> AsyncIterator[AsyncIterator[EventT]]:
        self._check_ready()
        self._check_room()
        self._admitted += 1
        admitted_at = time.monotonic()
        try:
            loop = asyncio.get_running_loop()
            work = await loop.run_in_executor(self._preparing, self._prepare, request)
            job: Job[Any, EventT] = Job(work, loop)
            with self._changed:
                self._check_ready()
                self._waiting.append(job)
                self._changed.notify()
            try:
                yield job.events()
            finally:
                self._withdraw(job)
            self._seconds_per_request += 0.2 * (time.monotonic() - admitted_at - self._seconds_per_request)
        finally:
            self._admitted -= 1

    def _check_ready(self) -> None:
        if self._state != "ready":
            raise Unavailable(f"{self._name} {self._reason}")

    def _check_room(self) -> None:
        slots, queue = self._settings.slots, self._settings.queue
        if self._admitted >= slots + queue:
            # Little's law: with the queue full, a place opens this often.
            retry_after = math.ceil(self._seconds_per_request / self._admitted)
            raise Busy(
                f"{self._name} is busy: its {slots} slots and its queue of {queue} are full", retry_after
            )

    def _prepare(self, request: RequestT) -> Any:
        try:
            return self._engine.prepare(request)
        except Exception as error:
            raise explain(error) from None

    def _withdraw(self, job: Job[Any, EventT]) -> None:
        with self._changed:
            job.done = True
            if job in self._waiting:
                self._waiting.remove(job)

    def _own_engine(self) -> None:
        try:
            self._engine, self._description = self._load()
        except Exception as error:
            logger.debug("%s failed to load", self._name, exc_info=True)
            self._refuse("failed", f"failed to load: {error}")
            return
        with self._changed:
            if self._state == "loading":
                self._state = "ready"
            self._changed.notify_all()
        try:
            step_seconds = 0.0
            while self._take_waiting(linger=min(LINGER_SHARE * step_seconds, LONGEST_LINGER)):
                started = time.monotonic()
                self._step(self._running)
                step_seconds = time.monotonic() - started
        except BaseException as error:  # Rust panics are not Exceptions
            self._refuse("failed", f"has stopped: {explain(error)}")
        finally:
            for job in (*self._running, *self._waiting):
                job.fail(Unavailable(f"{self._name} {self._reason}"))
            self._engine.close()

    def _take_waiting(self, linger: float) -> bool:
        """Swap ended jobs for waiting ones. Sleeps while there is no work; false once stopped."""
        running = []
        for job in self._running:
            if job.done:
                self._engine.release(job.work)
            else:
                running.append(job)
        with self._changed:
            self._running = running
            self._changed.wait_for(lambda: running or self._waiting or self._state != "ready")
            if not running and linger >= SHORTEST_LINGER:
                self._changed.wait_for(lambda: len(self._waiting) >= self._settings.slots, linger)
            while self._waiting and len(running) < self._settings.slots:
                running.append(self._waiting.popleft())
            return self._state == "ready"

    def _step(self, jobs: list[Job[Any, EventT]]) -> None:
        try:
            self._engine.step(jobs)
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].fail(explain(error))
                return
            for job in jobs:
                if not job.done:
                    self._step([job])

    def _refuse(self, state: State, reason: str) -> None:
        with self._changed:
            self._state, self._reason = state, reason
            self._changed.notify_all()
