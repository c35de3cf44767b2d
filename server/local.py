"""Engines that run in this process."""

from collections.abc import Iterable
from copy import copy
from functools import partial
from typing import Any

from engines.ensemble import Ensemble
from engines.loading import Kind, Loader
from engines.settings import ServiceSettings
from engines.store import Store
from engines.worker import Worker
from server.config import Config


def local_ensemble(config: Config, store: Store) -> Ensemble:
    workers = local_workers(config.services(), store)
    chat = {address: workers.pop(f"chat {address}") for address in config.chat}
    return Ensemble(chat, **workers)


def local_workers(
    services: Iterable[tuple[str, Kind, ServiceSettings]], store: Store
) -> dict[str, Worker[Any, Any]]:
    workers: dict[str, Worker[Any, Any]] = {}
    # Chat sizes itself to the GPU memory that is free, so it takes its share last.
    for name, kind, settings in sorted(services, key=lambda service: service[1] == "chat"):
        earlier = list(workers.values()) if kind == "chat" else []
        own_store = copy(store)  # each shows its own progress
        load = partial(Loader(kind, settings, own_store).load, before_gpu=partial(_wait_for, earlier))
        workers[name] = Worker(name, settings, load, partial(getattr, own_store, "progress"))
    return workers


def _wait_for(workers: list[Worker[Any, Any]]) -> None:
    for worker in workers:
        worker.wait_until_loaded()
