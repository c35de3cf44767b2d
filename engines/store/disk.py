"""Sizes, and what to say when there is no room."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from engines.errors import LoadError

NEARLY_NOTHING = 2**20


class NoRoom(LoadError):
    def __init__(self, folder: Path, finding: str = "is full") -> None:
        super().__init__(
            f"the disk that holds {folder} {finding}. Free some space (`quintet models --prune` may help), "
            "or set QUINTET_HOME to a folder on a larger disk"
        )


def size_of(path: Path) -> int:
    total = 0
    for file in (path, *path.rglob("*")):
        with suppress(FileNotFoundError):  # a converter may be at work here
            if file.is_file() and (file == path or not file.is_symlink()):
                total += file.stat().st_size
    return total


def readable(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 999.5e6 else f"{size / 1e6:.{0 if size >= 9.95e6 else 1}f} MB"


def require_room(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) < size:
        raise NoRoom(folder, f"has {readable(free)} free, and {readable(size)} are needed")


@contextmanager
def watching_room(folder: Path) -> Iterator[None]:
    """Each library has its own words for a full disk, and one that has none would leave a file cut short."""
    try:
        yield
    except NoRoom:
        raise
    except (LoadError, OSError) as error:
        if os.strerror(errno.ENOSPC) in str(error) or _is_full(folder):
            raise NoRoom(folder) from error
        raise
    if _is_full(folder):
        raise NoRoom(folder)


def _is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < NEARLY_NOTHING
