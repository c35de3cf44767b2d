"""Where the benchmark keeps what it builds. All of it can be made again."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

from scripts.bootstrap.commands import say

FOLDER = platformdirs.user_cache_path("quintet") / "benchmark"


def made_once(name: str, make: Callable[[Path], object]) -> Path:
    """The file or folder that `make` writes. It enters the cache only when it is whole."""
    if not (FOLDER / name).exists():
        say(f"making {name}, once")
        FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            make(Path(scratch, name))
            Path(scratch, name).replace(FOLDER / name)
    return FOLDER / name
