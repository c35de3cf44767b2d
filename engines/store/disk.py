"""Sizes, and what to say when there is no room."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from engines.errors import LoadError

NEARLY_NOTHING = 2**20
FULL = re.compile("No space left|quota exceeded|Not enough free space")  # the last is NumPy's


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
def explained(folder: Path) -> Iterator[None]:
    """Libraries have many words for a full disk, so this also looks at the disk itself."""
    try:
        yield
    except NoRoom:
        raise
    except (LoadError, OSError) as error:
        if FULL.search(str(error)) or (folder.exists() and shutil.disk_usage(folder).free < NEARLY_NOTHING):
            raise NoRoom(folder) from error
        raise
