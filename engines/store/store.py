"""What Quintet keeps about models. All of it can be made again, and none of it is ever half written."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from tqdm import tqdm

from engines.child import call_in_child
from engines.errors import LoadError
from engines.store import hub
from engines.store.atomic import made_once
from engines.store.source import Source

if TYPE_CHECKING:
    from engines.service import Progress

logger = logging.getLogger(__name__)


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.progress: Progress | None = None

    def find(self, model: str) -> Source:
        """List a local path or a hub repository. The hub is asked once, which pins the revision."""
        if Path(model).is_absolute():
            if not Path(model).exists():
                raise LoadError(f"{model} does not exist")
            return Source.local(Path(model))
        listing = self.remember("listings", model, lambda: json.dumps(asdict(hub.list_repository(model))))
        fields = json.loads(listing)
        return Source(model, fields["version"], tuple(fields["files"]))

    def fetch(self, source: Source, files: Sequence[str]) -> Path:
        """The folder that holds these files, after downloading any that are missing."""
        if not files:
            raise LoadError(f"{source.name} holds none of the files that this service needs")
        if source.folder:
            return source.folder
        paths = hub.download(source, files)
        return paths[0].parents[files[0].count("/")]

    def convert(self, source: Source, files: Sequence[str], converter: str, edition: int = 1) -> Path:
        """The folder that `"module:function"`, called once with (fetched, output), has filled.

        Raise `edition` when the converter's output changes, so that old results are not used.
        """
        label = converter.removeprefix("engines.").partition(".")[0]
        target = self._folder / label / f"{Path(source.name).name}-{source.version[:12]}-{edition}"
        with made_once(target) as output:
            if output:
                fetched = self.fetch(source, files)
                output.mkdir()
                _convert(source.name, converter, fetched, output)
        return target

    def remember(self, topic: str, key: str, find_out: Callable[[], str]) -> str:
        with made_once(self._note(topic, key)) as output:
            if output:
                output.write_text(find_out())
        return self._note(topic, key).read_text()

    def recall(self, topic: str, key: str) -> str | None:
        note = self._note(topic, key)
        return note.read_text() if note.exists() else None

    def forget(self, topic: str, key: str) -> None:
        self._note(topic, key).unlink(missing_ok=True)

    def _note(self, topic: str, key: str) -> Path:
        return self._folder / topic / quote(key, safe="")


def _convert(name: str, converter: str, fetched: Path, output: Path) -> None:
    logger.info(task := f"Converting {name}")
    with tqdm(desc=task, unit="B", unit_scale=True, miniters=0, leave=False, disable=None) as bar:
        try:
            call_in_child(converter, fetched, output, tick=lambda: bar.update(_size(output) - bar.n))
        except LoadError as error:
            raise LoadError(f"{name} could not be converted: {error}") from None


def _size(folder: Path) -> int:
    try:
        return sum(file.stat().st_size for file in folder.rglob("*"))
    except FileNotFoundError:  # the converter has just removed a file of its own
        return 0
