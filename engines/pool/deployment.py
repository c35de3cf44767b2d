"""Describes a service to Ray Serve, which then places, watches and replaces its copies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ray import serve
from ray.serve.config import RequestRouterConfig
from ray.serve.handle import DeploymentHandle

from engines.pool.replica import Replica
from engines.pool.router import NamedCopyRouter
from engines.pool.settings import Share
from engines.service import Service

# Each copy's own queue is the only limit: it batches, is fair between owners, and knows when to say 429.
NEVER_REACHED = 1_000_000


@contextmanager
def deployed(
    name: str, share: Share, make_worker: Callable[[], Service[Any, Any]], replica: type[Replica] = Replica
) -> Iterator[DeploymentHandle[Any]]:
    """Does not wait for the copies. Each calls `make_worker` in its own process."""
    routing: dict[str, Any] = {"request_router_class": NamedCopyRouter}
    deployment = serve.deployment(
        name="copies",
        num_replicas=share.copies,
        ray_actor_options={"num_cpus": share.cpus, "num_gpus": share.gpus},
        max_ongoing_requests=NEVER_REACHED,
        request_router_config=RequestRouterConfig(**routing),
        user_config={},  # without one, `reconfigure` is not called
        health_check_period_s=2,
        graceful_shutdown_wait_loop_s=0.1,
        logging_config={"log_level": "WARNING", "enable_access_log": False},
    )(replica)
    if name in serve.status().applications:  # left by a front that was killed, perhaps with another model
        serve.delete(name)
    target = serve.RunTarget(deployment.bind(make_worker), name=name, route_prefix=None)
    [handle] = serve.run_many([target], wait_for_applications_running=False)
    try:
        yield handle
    finally:
        serve.delete(name, _blocking=False)
