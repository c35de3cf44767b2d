"""Engines that run as a pool's copies on Ray, beside those that stay in this process."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from engines import hardware
from engines.ensemble import Ensemble
from engines.pool import cluster
from engines.pool.settings import Share
from engines.service import Service
from engines.settings import Kind, ServiceSettings
from engines.store import Store
from server.config import Config, ConfigError, model_store
from server.local import local_workers


@dataclass(frozen=True)
class Pooled:
    """A service of the pool. Ray carries this to each copy."""

    name: str
    kind: Kind
    settings: ServiceSettings
    share: Share

    def worker(self) -> Service[Any, Any]:
        """On the copy's own machine, with that machine's store."""
        return local_workers([(self.name, self.kind, self.settings)], model_store())[self.name]


@contextmanager
def pool_ensemble(config: Config, store: Store, pool: str, ray_address: str | None) -> Iterator[Ensemble]:
    """With no address, starts a Ray of its own. Leaving removes the copies."""
    pooled, local = divide(config, pool, one_machine=not ray_address)
    with cluster.connected(ray_address):
        if not ray_address:
            cluster.check_room([service.share for service in pooled])
        with deployed_ensemble(pool, pooled, local_workers(local, store)) as ensemble:
            yield ensemble


@contextmanager
def deployed_ensemble(
    pool: str, pooled: list[Pooled], local: Mapping[str, Service[Any, Any]]
) -> Iterator[Ensemble]:
    from engines.pool.deployment import deployed
    from engines.pool.service import PoolService

    services = dict(local)
    with ExitStack() as stack:
        for service in pooled:
            application = re.sub("[ /]", "~", f"quintet {pool} {service.name}")  # Ray names files after it
            handle = stack.enter_context(deployed(application, service.share, service.worker))
            services[service.name] = PoolService(service.name, service.settings, pool, handle)
        yield Ensemble.from_names(services)


def divide(
    config: Config, pool: str, one_machine: bool
) -> tuple[list[Pooled], list[tuple[str, Kind, ServiceSettings]]]:
    """The pool's services, and those of the front process."""
    _check(config, pool)
    pooled, local = [], []
    for name, kind, settings in config.services():
        address = name.removeprefix("chat ")
        share = config.pool.chat.get(address, Share()) if kind == "chat" else getattr(config.pool, kind)
        in_pool = settings.enabled and share.copies
        if not in_pool or (kind == "chat" and address in config.pool.local):
            local.append((name, kind, settings))
        if in_pool:
            name = f"chat {pool}/{address.split('/', 1)[-1]}" if kind == "chat" else name
            threads = settings.threads or _threads(share, one_machine)
            pooled.append(Pooled(name, kind, settings.model_copy(update={"threads": threads}), share))
    names = [service.name for service in pooled if service.kind == "chat"] + [name for name, *_ in local]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ConfigError(f"under --pool {pool}, two models would both be {twice[0]}; rename one")
    return pooled, local


def _threads(share: Share, one_machine: bool) -> int | None:
    """Copies that each took every core of one machine would only wait for each other."""
    if share.cpus:
        return math.ceil(share.cpus)
    return max(1, hardware.usable_cores() // share.copies) if one_machine else None


def _check(config: Config, pool: str) -> None:
    if pool == "my" or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", pool):
        raise ConfigError("--pool should be up to 64 letters, digits, '_', '.' and '-', and not 'my'")
    for key, addresses in (("pool.chat", config.pool.chat), ("pool.local", config.pool.local)):
        if unknown := set(addresses) - config.chat.keys():
            raise ConfigError(
                f"{key}: {min(unknown)} is not one of the chat addresses: {', '.join(config.chat)}"
            )
