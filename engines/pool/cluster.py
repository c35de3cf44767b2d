"""Starts a Ray that keeps to this machine, or joins a cluster."""

import logging
import os
import secrets
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from engines.pool.errors import ClusterError
from engines.pool.settings import Share

logger = logging.getLogger(__name__)

PRIVACY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this keeps Ray on loopback on Linux too, and from looking for a route to 8.8.8.8.
    # A process that joins a cluster still takes the address of the node that it runs on.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
SERVE = {
    # By default each of these wakes ten times a second, on the cores that the models need.
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "5000",
    "PYTHONWARNINGS": "ignore::DeprecationWarning",  # Serve's controller warns of its own calls
    # A copy's code never blocks, so it needs no event loop of its own, and each token saves a hop.
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
}


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Ray reads its environment when it is imported, so import nothing that needs it before this."""
    if not find_spec("ray"):
        raise ClusterError('a pool needs Ray. In the checkout, run: .venv/bin/pip install -e ".[cluster]"')
    if address and "://" in address:
        raise ClusterError("--ray-address should be the head's HOST:PORT, as Ray Client cannot stream")
    os.environ.update(PRIVACY | SERVE)
    if not address:
        os.environ.update(new_token())
    logger.info(f"Joining Ray at {address}" if address else "Starting Ray")
    import ray
    from ray import serve

    on_terminate = signal.getsignal(signal.SIGTERM)
    with ExitStack() as stack:
        stack.callback(ray.shutdown)
        if address:
            _join(address)
        else:
            _start(stack.enter_context(home_without_cloud()))
        signal.signal(signal.SIGTERM, on_terminate)  # Ray has put its own there
        logging.getLogger("ray.serve").setLevel(logging.ERROR)
        serve.start(proxy_location="Disabled", logging_config={"log_level": "WARNING"})
        yield


def check_room(shares: Sequence[Share]) -> None:
    """A cluster can grow, but a Ray of our own would wait for ever."""
    import ray

    for resource, wanted in (
        ("CPU", sum(share.copies * share.cpus for share in shares)),
        ("GPU", sum(share.copies * share.gpus for share in shares)),
    ):
        if round(wanted, 4) > (present := ray.cluster_resources().get(resource, 0)):
            raise ClusterError(
                f"the pool's copies need {wanted:g} {resource}s, and this machine has {present:g}. "
                f"Lower copies or {resource.lower()}s under [pool], or join a cluster with --ray-address."
            )


def new_token() -> dict[str, str]:
    """Whoever reaches Ray's ports can run code, and a machine's other users can reach its loopback."""
    return {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


@contextmanager
def home_without_cloud() -> Iterator[str]:
    """A home folder to start a head in.

    Even with usage reporting off, a head asks the clouds' metadata addresses where it runs, unless it
    finds this file.
    """
    with tempfile.TemporaryDirectory(prefix="quintet-ray-") as folder:
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        yield folder


def _start(rays_home: str) -> None:
    import ray

    home = str(Path.home())
    os.environ["HOME"] = rays_home
    try:
        ray.init(
            "local",
            include_dashboard=False,
            logging_level=logging.ERROR,
            resources={"TPU": 0},  # finding one would ask a metadata address too
            runtime_env={"env_vars": SERVE | {"HOME": home}},
            _system_config={"enable_worker_prestart": False, "prestart_worker_first_driver": False},
        )
    finally:
        os.environ["HOME"] = home


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, runtime_env={"env_vars": SERVE})
    except (ConnectionError, ValueError) as error:
        raise ClusterError(
            f"cannot join Ray at {address}: {str(error).rstrip('.')}. "
            "This machine must be one of its nodes, and have its token."
        ) from None
