"""A real cluster of two one-core nodes, and Quintet in front of it."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from engines.pool.cluster import PRIVACY, home_without_cloud, new_token
from scripts.benchmark.client import expect
from scripts.benchmark.server import HOST, KEY, Contender, Launch, Server
from server.config import DEFAULT_ADDRESS, SINGLE_SERVICES, home
from server.keys import KEY_VARIABLE

TOOLS = Path(sys.executable).parent
NODE = (
    *("--block", "--num-cpus=1", f"--node-ip-address={HOST}", '--resources={"TPU": 0}'),
    *("--dashboard-agent-listen-port=0", "--min-worker-port=0", "--max-worker-port=0"),
)


@dataclass(frozen=True)
class Cluster:
    address: str
    environment: Mapping[str, str]
    folder: Path
    nodes: list[psutil.Popen]

    def processes(self) -> list[psutil.Process]:
        return [process for node in self.nodes for process in (node, *node.children(recursive=True))]

    def copies(self, pool: str) -> list[psutil.Process]:
        """Ray gives each worker a title."""
        title = f"ray::ServeReplica:quintet~{pool}~"
        return [process for process in self.processes() if _title(process).startswith(title)]

    @contextmanager
    def front(self, pool: str, copies: int) -> Iterator[Server]:
        """Chat alone, on one thread a copy. With no copies, it is the single process, without Ray."""
        config = self.folder / f"{pool}.toml"
        chat = f'chat."{DEFAULT_ADDRESS}"'
        lines = [f"{chat}.threads = 1", f"pool.{chat} = {{copies = {copies}, cpus = 0.5}}"]
        config.write_text("\n".join(lines + [f"{kind}.enabled = false" for kind in SINGLE_SERVICES]))
        command = [TOOLS / "quintet", "serve", "--small", "--config", config, "--key-concurrency", 64]
        command += ["--pool", pool, "--ray-address", self.address] if copies else []
        model = f"{pool}/local" if copies else DEFAULT_ADDRESS
        environment = {**self.environment, KEY_VARIABLE: KEY}
        server = Server(
            Contender(
                pool,
                lambda port: Launch([*command, "--port", port], "/readyz", environment),
                reword=lambda body: body | {"model": model},
            )
        )
        try:
            server.start()
            yield server
        finally:
            server.stop()


@contextmanager
def two_nodes() -> Iterator[Cluster]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        port = _free_port()
        cluster = Cluster(f"{HOST}:{port}", PRIVACY | new_token(), folder, [])
        stack.callback(_stop, cluster)
        head = ["--head", f"--port={port}", f"--ray-client-server-port={_free_port()}"]
        head += ["--include-dashboard=false", f"--temp-dir={folder}"]
        homes = {"HOME": stack.enter_context(home_without_cloud()), "QUINTET_HOME": str(home())}
        for flags in (head, [f"--address={cluster.address}"]):
            log = folder / f"node-{len(cluster.nodes)}.log"
            node = psutil.Popen(
                [TOOLS / "ray", "start", *NODE, *flags],
                env={**os.environ, **cluster.environment, **homes, "PYTHONUNBUFFERED": "1"},
                stdout=stack.enter_context(log.open("w")),
                stderr=subprocess.STDOUT,
            )
            cluster.nodes.append(node)
            while "will now block" not in log.read_text():
                expect(node.poll() is None, f"a node did not start: {log.read_text()}")
                time.sleep(0.1)
        yield cluster


def _stop(cluster: Cluster) -> None:
    """By process, since `ray stop` would end every Ray on the machine."""
    processes = cluster.processes()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=5)


def _title(process: psutil.Process) -> str:
    with suppress(psutil.NoSuchProcess):
        return " ".join(process.cmdline())
    return ""


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as free:
        return int(free.getsockname()[1])
