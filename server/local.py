"""Engines that run in this process."""

from collections.abc import Iterable
from copy import copy
from functools import partial
from typing import Any

from engines.ensemble import Ensemble
from engines.loading import Loader
from engines.placer import Placer
from engines.settings import Kind, ServiceSettings
from engines.store import Store
from engines.worker import Worker
from server.config import Config


def local_ensemble(config: Config, store: Store) -> Ensemble:
    return Ensemble.from_names(local_workers(config.services(), store))


def local_workers(
    services: Iterable[tuple[str, Kind, ServiceSettings]], store: Store
) -> dict[str, Worker[Any, Any]]:
    services = list(services)
    placer = Placer(services, store)
    workers: dict[str, Worker[Any, Any]] = {}
    for name, kind, settings in services:
        own_store = copy(store)  # each shows its own progress
        loader = Loader(kind, settings, own_store, partial(placer.spot, name))
        workers[name] = Worker(name, settings, loader.load, partial(getattr, own_store, "progress"))
    return workers
