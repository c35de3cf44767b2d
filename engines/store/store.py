"""What Quintet keeps about models. All of it can be made again, and none of it is ever half written."""

import hashlib
import logging
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

from tqdm import tqdm

from engines.child import call_in_child
from engines.errors import LoadError
from engines.service import Progress
from engines.store import disk, manifest
from engines.store.atomic import ensure
from engines.store.download import Download
from engines.store.inventory import DOWNLOADS, claimed
from engines.store.listing import listed
from engines.store.source import Source

logger = logging.getLogger(__name__)

LISTINGS = "listings"


class Store:
    """With `read_all`, each folder is read in full before use, and not only when its files have changed."""

    def __init__(self, folder: Path, *, read_all: bool = False) -> None:
        self.folder = folder
        self._read_all = read_all
        self.progress: Progress | None = None

    def find(self, model: str) -> Source:
        """List a local path or a hub repository. The hub is asked once, which pins the revision."""
        if Path(model).is_absolute():
            if not Path(model).exists():
                raise LoadError(f"{model} does not exist")
            return Source.local(Path(model))
        return listed(self._note(LISTINGS, model), model).source()

    def size(self, source: Source, files: Sequence[str]) -> int:
        """In bytes, whether or not the files have been downloaded."""
        if source.folder:
            return sum((source.folder / file).stat().st_size for file in files)
        sizes = listed(self._note(LISTINGS, source.name), source.name, files).sizes
        return sum(sizes[file] for file in files)

    def fetch(self, source: Source, files: Sequence[str]) -> Path:
        """The folder that holds these files, after downloading them if need be."""
        if not files:
            raise LoadError(f"{source.name} holds none of the files that this service needs")
        if source.folder:
            return source.folder
        choice = hashlib.sha256(repr((source.name, sorted(set(files)))).encode()).hexdigest()[:8]
        target = self._entry(DOWNLOADS, source, choice)

        def download(output: Path) -> None:
            transfer = Download(source, files, target)
            self.size(source, files)  # so that a start with no network knows them all
            disk.require_room(self.folder, size := self.size(source, transfer.missing))
            with self._showing(f"Downloading {source.name}", size) as advance:
                transfer.finish(output, advance)

        return self._provide(target, source, download)

    def convert(self, source: Source, files: Sequence[str], converter: str, edition: int = 1) -> Path:
        """The folder that `"module:function"`, called once with (fetched, output), has filled.

        Raise `edition` when the converter's output changes, so that old results are not used.
        """

        def convert(output: Path) -> None:
            fetched = self.fetch(source, files)
            with self._showing(f"Converting {source.name}", None) as advance:

                def tick() -> None:
                    advance(disk.size_of(output) - (self.progress.done if self.progress else 0))

                try:
                    call_in_child(converter, fetched, output, tick=tick)
                except LoadError as error:
                    raise LoadError(f"{source.name} could not be converted: {error}") from None

        label = converter.removeprefix("engines.").partition(".")[0]
        return self._provide(self._entry(label, source, str(edition)), source, convert)

    def remember(self, topic: str, key: str, find_out: Callable[[], str]) -> str:
        ensure(self._note(topic, key), Path.exists, lambda output: output.write_text(find_out()))
        return self._note(topic, key).read_text()

    def recall(self, topic: str, key: str) -> str | None:
        note = self._note(topic, key)
        return note.read_text() if note.exists() else None

    def forget(self, topic: str, key: str) -> None:
        self._note(topic, key).unlink(missing_ok=True)

    def _note(self, topic: str, key: str) -> Path:
        return self.folder / topic / quote(key, safe="")

    def _entry(self, label: str, source: Source, variant: str) -> Path:
        return self.folder / label / f"{Path(source.name).name}-{source.version[:12]}-{variant}"

    def _provide(self, target: Path, source: Source, fill: Callable[[Path], None]) -> Path:
        def make(output: Path) -> None:
            if target.exists():
                logger.warning("%s is not as it was made, so it is made again", target)
            output.mkdir()
            fill(output)
            disk.require_room(self.folder, disk.NEARLY_NOTHING)  # else a library may have cut a file short
            manifest.seal(output, source.name)

        try:
            ensure(target, self._is_intact, make)
        except LoadError as error:
            if not target.exists():
                raise
            remedy = "Run `quintet pull` once that is put right"
            raise LoadError(f"{target} is damaged, and cannot be made again: {error}. {remedy}") from error
        weakref.finalize(self, (claim := ExitStack()).close)
        claim.enter_context(claimed(target))
        return target

    def _is_intact(self, folder: Path) -> bool:
        return manifest.is_intact(folder, read_all=self._read_all)

    @contextmanager
    def _showing(self, task: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """Yields a function that adds bytes to `progress`, and to a bar if there is a terminal."""
        if total != 0:
            logger.info("%s%s", task, f" ({disk.readable(total)})" if total else "")
        self.progress = Progress(task, done := 0, total)

        def advance(size: int) -> None:
            nonlocal done
            self.progress = Progress(task, done := done + size, total)
            bar.update(size)

        try:
            with tqdm(
                desc=task, total=total, unit="B", unit_scale=True, miniters=0, leave=False, disable=None
            ) as bar:
                yield advance
        finally:
            self.progress = None
