"""Copies on Ray for tests: of real engines, and of the scripted one, which a test can reach into."""

import asyncio
import os
import secrets
from contextlib import contextmanager
from types import SimpleNamespace

from ray.serve.exceptions import DeploymentUnavailableError

from engines.pool.deployment import deployed
from engines.pool.replica import Replica
from engines.pool.service import PoolService
from engines.pool.settings import Share
from engines.settings import ServiceSettings
from server.local import local_workers
from server.pool import Pooled, deployed_ensemble
from tests.server.scripted import ScriptedEngine, worker
from tests.support import wait_until

START_SECONDS = 180


def pooled_ensemble(stack, config, store):
    """One copy of each service that is on, under the name that it has in a single process."""
    pooled = [Pooled(*service, Share()) for service in config.services() if service[2].enabled]
    switched_off = local_workers([each for each in config.services() if not each[2].enabled], store)
    return stack.enter_context(deployed_ensemble(secrets.token_hex(4), pooled, switched_off))


def fresh_worker():
    return worker(ScriptedEngine)


class ScriptedReplica(Replica):
    """A process takes seconds to start, so each test gets a new worker in the same one."""

    calls = 0

    async def renew(self, slots, queue):
        await self.stop()
        self.calls = 0
        self.engine = ScriptedEngine()
        self.worker = worker(lambda: self.engine, slots=slots, queue=queue)
        self.worker.start()
        await asyncio.to_thread(wait_until, lambda: self.worker.status().state == "ready")

    async def _work(self, request, send):
        self.calls += 1
        await super()._work(request, send)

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
        """The distinct ones, with long words cut: a large result of a broadcast can abort the caller."""
        seen = self.each(
            lambda copy: {tuple(word[:20] for word in batch) for batch in copy.engine.batches[:]}
        )
        return [list(batch) for batch in set().union(*seen)]

    @property
    def released(self):
        return sum(self.each(lambda copy: copy.engine.released))


@contextmanager
def scripted_copies(name, count):
    with deployed(name, Share(copies=count), fresh_worker, ScriptedReplica) as handle:
        yield Copies(handle, count)
