"""A real cluster of two one-core nodes, and Quintet in front of it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from engines.pool.cluster import PRIVACY, home_without_cloud, new_token
from scripts.benchmark.client import expect
from scripts.benchmark.server import KEY, Contender, Launch, Server
from server.config import DEFAULT_ADDRESS, SINGLE_SERVICES, home
from server.keys import KEY_VARIABLE

QUINTET = Path(sys.executable).with_name("quintet")


@dataclass(frozen=True)
class Cluster:
    address: str
    environment: Mapping[str, str]
    folder: Path
    launcher: psutil.Process

    def processes(self) -> list[psutil.Process]:
        return list(self.launcher.children(recursive=True))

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
        command = [QUINTET, "serve", "--small", "--config", config, "--key-concurrency", 64]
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
    with tempfile.TemporaryDirectory() as folder, home_without_cloud() as rays_home:
        environment = PRIVACY | new_token() | {"RAY_TMPDIR": folder}
        with subprocess.Popen(
            [sys.executable, "-m", "scripts.pool_benchmark.raylets"],
            env={**os.environ, **environment, "HOME": rays_home, "QUINTET_HOME": str(home())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as launcher:
            assert launcher.stdout
            expect(address := launcher.stdout.readline().strip(), "Ray did not start")
            yield Cluster(address, environment, Path(folder), psutil.Process(launcher.pid))


def _title(process: psutil.Process) -> str:
    with suppress(psutil.NoSuchProcess):
        return " ".join(process.cmdline())
    return ""
