"""A contender's process. It is frozen outside its turn, since some spin while they have no work."""

import os
import secrets
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import psutil

from scripts.benchmark.cache import FOLDER

HOST = "127.0.0.1"
KEY = secrets.token_urlsafe()
LONGEST_WAIT = 1800  # seconds; a first start downloads and converts

Json = dict[str, Any]


class Failure(Exception):
    """Why a contender has no figure."""


@dataclass(frozen=True)
class Launch:
    command: Sequence[object]
    ready_path: str
    environment: Mapping[str, object] = field(default_factory=dict)
    once_ready: Sequence[object] = ()
    """A second command, to run when the first one answers."""


@dataclass(frozen=True)
class Contender:
    name: str
    launch: Callable[[int], Launch]
    """Gets the files ready, and says how to serve them on a port."""
    reword: Callable[[Json], Json] = dict
    """Puts a request into the contender's own dialect."""
    one_at_a_time: bool = False


class Server:
    def __init__(self, contender: Contender) -> None:
        self.contender = contender
        self._log = FOLDER / "logs" / f"{contender.name}.log"
        self._process: psutil.Popen | None = None
        self._port = 0

    def connect(self) -> HTTPConnection:
        connection = HTTPConnection(HOST, self._port, timeout=LONGEST_WAIT)
        connection.connect()
        return connection

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self.processes():
            self.start()
        self._each(psutil.Process.resume)
        try:
            yield
        finally:
            self._each(psutil.Process.suspend)

    def start(self) -> float:
        """Seconds from the launch until it is ready."""
        with socket.create_server((HOST, 0)) as free:
            self._port = free.getsockname()[1]
        launch = self.contender.launch(self._port)
        variables = {name: str(value) for name, value in launch.environment.items()}
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("w") as log:
            options: dict[str, Any] = {
                "env": {**os.environ, "CUDA_VISIBLE_DEVICES": "", **variables},
                "cwd": Path(__file__).parents[2],
                "stdin": subprocess.DEVNULL,
                "stdout": log,
                "stderr": log,
            }
            began = time.perf_counter()
            self._process = psutil.Popen([*map(str, launch.command)], **options)
            while not self._answers(launch.ready_path):
                if self._process.poll() is not None or time.perf_counter() - began > LONGEST_WAIT:
                    raise self._failure("did not start")
                time.sleep(0.02)
            if launch.once_ready and subprocess.call([*map(str, launch.once_ready)], **options):
                raise self._failure("did not take the model")
        return time.perf_counter() - began

    def stop(self) -> None:
        self._each(psutil.Process.kill)
        if self._process:
            self._process.wait()
        self._process = None

    def processes(self) -> list[psutil.Process]:
        if self._process and self._process.poll() is None:
            return [psutil.Process(self._process.pid), *self._process.children(recursive=True)]
        return []

    def _each(self, signal: Callable[[psutil.Process], None]) -> None:
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                signal(process)

    def _answers(self, path: str) -> bool:
        try:
            connection = self.connect()
            connection.request("GET", path)
            with connection.getresponse() as response:
                body = response.read()
        except ConnectionError:
            return False
        if b'"failed"' in body:  # Quintet stays up to say why
            raise self._failure("could not load its models")
        return response.status == 200

    def _failure(self, what: str) -> Failure:
        *_, last_line = ["", *self._log.read_text(errors="replace").strip().splitlines()]
        self.stop()
        return Failure(f"{what}: {last_line[:200]}")
