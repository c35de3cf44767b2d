"""A real `quintet serve --small` on loopback, with keys and a log of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self

from scripts.benchmark.server import HOST, KEY, Contender, Launch, Server
from server.config import home
from server.keys import KEY_VARIABLE

QUINTET = Path(sys.executable).with_name("quintet")


class Quintet(Server):
    """Lives in `folder`, and serves the user's models. `wrapper` is a command to run it under."""

    def __init__(self, folder: Path, *flags: str, settings: str = "", wrapper: Sequence[object] = ()) -> None:
        self._environment = {"QUINTET_HOME": str(folder), KEY_VARIABLE: KEY}
        (config := folder / "quintet.toml").write_text(settings)
        if not (models := folder / "models").exists():
            (home() / "models").mkdir(parents=True, exist_ok=True)
            models.symlink_to(home() / "models")
        command = (*wrapper, QUINTET, "serve", "--small", "--config", config, *flags, "--port")
        super().__init__(
            Contender("Quintet", lambda port: Launch((*command, port), "/readyz", self._environment))
        )
        self._log = folder / "quintet.log"

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def address(self) -> tuple[str, int]:
        return HOST, self._port

    def add_key(self, name: str, concurrency: int) -> str:
        command = (str(QUINTET), "key", "add", name, "--concurrency", str(concurrency))
        return subprocess.check_output(
            command, env=os.environ | self._environment, text=True, stderr=subprocess.PIPE
        ).strip()

    def ask(self, path: str, body: bytes | None = None) -> str:
        with closing(self.connect()) as connection:
            connection.request("POST" if body else "GET", path, body, {"Authorization": f"Bearer {KEY}"})
            return connection.getresponse().read().decode()

    def services(self) -> list[dict[str, Any]]:
        return [
            entry
            for path in ("/v1/models", "/v1/capabilities")
            for entry in json.loads(self.ask(path))["data"]
        ]

    def memory(self) -> int:
        """Resident bytes, children included."""
        return sum(process.memory_info().rss for process in self.processes())

    def log(self) -> str:
        return self._log.read_text(errors="replace")
