"""Files and folders that appear only when whole, even if the process is killed or the power fails."""

import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from engines.store import disk

logger = logging.getLogger(__name__)

LOCK, PARTIAL = ".lock", ".partial"


def beside(target: Path, suffix: str) -> Path:
    return target.with_name(target.name + suffix)


@contextmanager
def alone_with(target: Path) -> Iterator[None]:
    """Keep all other threads and processes from making or removing `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(beside(target, LOCK))
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        logger.info("Waiting for %s, which is being made elsewhere", target.name)
        held = lock.acquire()
    with held:
        yield


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to fill, which then takes the place of `target`. The caller is alone with that."""
    partial = beside(target, PARTIAL)
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(exist_ok=True)
    try:
        # A name of its own, since the converter of a killed server may write on for a moment.
        scratch = Path(tempfile.mkdtemp(dir=partial))
        yield (output := scratch / "new")
        for path in (*output.rglob("*"), output):
            flush(path)
        if target.is_dir():
            target.rename(scratch / "old")
        output.replace(target)
        flush(target.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def ensure(target: Path, is_sound: Callable[[Path], bool], fill: Callable[[Path], object]) -> None:
    """Make `target` unless it is sound. Of several who ask at once, one makes it and the others wait."""
    if not is_sound(target):
        with disk.explained(target.parent), alone_with(target):
            if not is_sound(target):
                # Again, since the disk is no longer full once the half-made output is gone.
                with replacing(target) as output, disk.explained(target.parent):
                    fill(output)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
