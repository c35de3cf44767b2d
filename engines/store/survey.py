"""Finds out what a service would use, by letting it fetch from a store that makes nothing."""

from collections.abc import Callable
from pathlib import Path

from engines.errors import LoadError
from engines.store.listing import Listing
from engines.store.source import Source
from engines.store.store import LISTINGS, Store


class NotFetched(LoadError):
    pass


class Survey(Store):
    def __init__(self, folder: Path, *, read_all: bool = False) -> None:
        super().__init__(folder, read_all=read_all)
        self.sources: list[Source] = []
        self.paths: list[Path] = []
        """The notes and folders that were asked for."""

    def find(self, model: str) -> Source:
        if not Path(model).is_absolute():
            if not Listing.read(note := self._note(LISTINGS, model)):
                raise NotFetched("not fetched")
            self.paths.append(note)
        self.sources.append(source := super().find(model))
        return source

    def forget(self, topic: str, key: str) -> None:
        pass

    def _provide(self, target: Path, source: Source, fill: Callable[[Path], None]) -> Path:
        self.paths.append(target)
        if not self._is_intact(target):
            raise NotFetched("damaged" if target.exists() else "not fetched")
        return target
