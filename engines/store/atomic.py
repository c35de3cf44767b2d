"""Files and folders that are made once, and appear only when they are whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock


@contextmanager
def made_once(target: Path) -> Iterator[Path | None]:
    """Yield a path to fill, which becomes `target` once it is whole; or None if `target` is there."""
    if target.exists():
        yield None
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(target.name + ".partial")
    with FileLock(target.with_name(target.name + ".lock")):
        if target.exists():  # another process made it while we waited
            yield None
            return
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch / target.name
            (scratch / target.name).rename(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
