"""What a store holds, and how it is removed. Only what bears Quintet's own marks is ever listed."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from engines.store import manifest
from engines.store.atomic import LOCK, PARTIAL, beside
from engines.store.disk import size_of

DOWNLOADS = "downloads"
STAGING = ".staging"


@dataclass(frozen=True)
class Entry:
    folder: Path
    model: str
    form: str
    size: int

    def in_use(self) -> bool:
        with self._seized() as free:
            return not free

    def remove(self) -> bool:
        """False if a running process is using or making it."""
        with self._seized() as free:
            if free:
                # Once it is renamed, what a kill would leave is known for unfinished.
                doomed = beside(self._target, PARTIAL)
                if self.folder != doomed:
                    shutil.rmtree(doomed, ignore_errors=True)
                    self.folder.rename(doomed)
                shutil.rmtree(doomed)
            return free

    @property
    def _target(self) -> Path:
        return self.folder.with_suffix("") if self.folder.suffix in (PARTIAL, STAGING) else self.folder

    @contextmanager
    def _seized(self) -> Iterator[bool]:
        try:
            lock = FileLock(beside(self._target, LOCK), blocking=False).acquire()
        except Timeout:
            yield False
            return
        with lock, _opened(self.folder) as descriptor:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield False
            else:
                yield True


def entries(store: Path) -> list[Entry]:
    found = []
    for folder in sorted(store.glob("*/*")):
        if folder.is_symlink() or not folder.is_dir():
            continue
        if folder.suffix in (PARTIAL, STAGING) and folder.with_suffix(LOCK).exists():
            found.append(Entry(folder, folder.stem, "unfinished", size_of(folder)))
        elif sealed := manifest.Manifest.read(folder):
            form = "download" if folder.parent.name == DOWNLOADS else "conversion"
            found.append(Entry(folder, sealed.model, form, size_of(folder)))
    return found


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Mark a folder as in use. The kernel drops the mark however the process ends."""
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
