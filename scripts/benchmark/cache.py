"""Where the benchmark keeps what it builds. All of it can be made again."""

from collections.abc import Callable
from pathlib import Path

import platformdirs

from engines.store import atomic
from scripts.bootstrap.commands import say

FOLDER = platformdirs.user_cache_path("quintet") / "benchmark"


def made_once(name: str, make: Callable[[Path], object]) -> Path:
    """The file or folder that `make` writes. It enters the cache only when it is whole."""

    def announce_and_make(output: Path) -> None:
        say(f"making {name}, once")
        make(output)

    atomic.ensure(FOLDER / name, Path.exists, announce_and_make)
    return FOLDER / name
