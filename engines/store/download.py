"""Gathers some of a repository's files into one folder, and downloads only those that are nowhere at hand."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from engines.imports import import_alone
from engines.store import manifest
from engines.store.atomic import beside
from engines.store.inventory import STAGING
from engines.store.listing import HUB
from engines.store.source import Source


class Download:
    def __init__(self, source: Source, files: Sequence[str], target: Path) -> None:
        self._hub = import_alone(HUB)
        self._source = source
        self._staging = beside(
            target, STAGING
        )  # keeps the finished files for the next try, if this one fails
        for fragment in self._staging.rglob("*.incomplete"):  # the hub's client never comes back for them
            fragment.unlink()
        held = _held_beside(target, source)
        self._places = {
            file: held.get(file) or self._hub.cached(source, file, self._staging) for file in files
        }
        self.missing = [file for file, place in self._places.items() if not place]

    def finish(self, output: Path, advance: Callable[[int], object]) -> None:
        for file, at_hand in self._places.items():
            place = at_hand or self._hub.download(self._source, file, self._staging, advance)
            (output / file).parent.mkdir(parents=True, exist_ok=True)
            try:
                (output / file).hardlink_to(place.resolve())
            except OSError:  # it is on another disk
                shutil.copyfile(place, output / file)
        shutil.rmtree(self._staging, ignore_errors=True)


def _held_beside(target: Path, source: Source) -> dict[str, Path]:
    """The files of the same revision in the store's other downloads."""
    revision = target.name.rpartition("-")[0]
    return {
        file: folder / file
        for folder in target.parent.iterdir()
        if folder != target and folder.name.startswith(revision) and folder.is_dir()
        if (sealed := manifest.Manifest.read(folder)) and sealed.model == source.name
        if manifest.is_intact(folder)
        for file in sealed.digests
    }
