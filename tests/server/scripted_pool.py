"""The scripted engine in copies on Ray, and a way for a test to reach into them."""

import asyncio
import os
from contextlib import contextmanager
from types import SimpleNamespace

from ray.serve.exceptions import DeploymentUnavailableError

from engines.pool.deployment import deployed
from engines.pool.replica import Replica
from engines.pool.service import PoolService
from engines.pool.settings import Share
from engines.settings import ServiceSettings
from tests.server.scripted import ScriptedEngine, worker
from tests.support import wait_until

START_SECONDS = 180


def fresh_worker():
    return worker(ScriptedEngine)


class ScriptedReplica(Replica):
    """A process takes seconds to start, so each test gets a new worker in the same one."""

    async def renew(self, slots, queue):
        await self.stop()
        self.engine = ScriptedEngine()
        self.worker = worker(lambda: self.engine, slots=slots, queue=queue)
        self.worker.start()
        await asyncio.to_thread(self.worker.wait_until_loaded)

    async def apply(self, function):
        return function(self)


class Copies:
    """Stands for the copies' engines, as if they were one `ScriptedEngine`."""

    def __init__(self, handle, count):
        self._handle = handle
        self._count = count
        self.gate = SimpleNamespace(set=lambda: self.each(lambda copy: copy.engine.gate.set()))

    def host(self, slots, queue):
        wait_until(lambda: len(self.pids()) == self._count, START_SECONDS)
        self._handle.broadcast("renew", slots, queue).results()
        settings = ServiceSettings(model="script", slots=slots, queue=queue)
        return PoolService("scripted", settings, "team", self._handle), self

    def each(self, function):
        try:
            results = self._handle.broadcast("apply", function).results(return_exceptions=True)
        except DeploymentUnavailableError:
            return []
        return [result for result in results if not isinstance(result, Exception)]

    def pids(self):
        return self.each(lambda _: os.getpid())

    @property
    def batches(self):
        return [batch for batches in self.each(lambda copy: copy.engine.batches) for batch in batches]

    @property
    def released(self):
        return sum(self.each(lambda copy: copy.engine.released))


@contextmanager
def scripted_copies(name, count):
    with deployed(name, Share(copies=count), fresh_worker, ScriptedReplica) as handle:
        yield Copies(handle, count)
