"""The requests that are at work in the server: how many each key has, and the memory that they hold."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from engines.allowance import Allowance
from engines.errors import Busy
from server.config import ServerSettings
from server.errors import KeyBusy, ShuttingDown
from server.keys import Caller
from server.wire import MEBIBYTE


class Traffic:
    def __init__(self, settings: ServerSettings) -> None:
        self.draining = False
        """The server is stopping, and lets nothing more in."""
        self.over = False
        """The time of grace has passed too."""
        self.bodies = Allowance(
            settings.body_memory * MEBIBYTE,
            lambda: Busy(
                f"the server already holds {settings.body_memory} MiB of request bodies; "
                "server.body_memory sets the limit"
            ),
        )
        self._key_concurrency = settings.key_concurrency
        self._running: Counter[str] = Counter()
        self._last_seconds: dict[str, float] = {}
        self._deadlines: set[asyncio.Timeout] = set()

    @property
    def idle(self) -> bool:
        return not self._deadlines

    def cut_short(self) -> None:
        """End every request now, whether it is arriving, waiting or running."""
        self.over = True
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule(0)

    @contextmanager
    def admit(self, caller: Caller, deadline: asyncio.Timeout) -> Iterator[None]:
        if self.draining:
            raise ShuttingDown
        limit = caller.concurrency or self._key_concurrency
        if self._running[caller.id] >= limit:
            setting = "the key's own --concurrency" if caller.concurrency else "--key-concurrency"
            raise KeyBusy(
                f"this key already has {limit} requests running; {setting} sets the limit",
                retry_after=self._last_seconds.get(caller.id, 0) / limit,
            )
        self._running[caller.id] += 1
        self._deadlines.add(deadline)
        started = time.monotonic()
        try:
            yield
            self._last_seconds[caller.id] = time.monotonic() - started
        finally:
            self._running[caller.id] -= 1
            self._deadlines.remove(deadline)
