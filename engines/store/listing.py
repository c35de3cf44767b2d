"""What the hub has said about a repository, kept so that it is asked only once."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from engines.imports import import_alone
from engines.store.atomic import ensure
from engines.store.source import Source

HUB = "engines.store.hub"  # imported only when it is needed, which in a warm start is never


@dataclass(frozen=True)
class Listing:
    name: str
    version: str
    files: list[str]
    licence: str | None = None
    sizes: dict[str, int] = field(default_factory=dict)
    """Of the files that have been asked about. A mirror's listing may have none."""

    @classmethod
    def read(cls, note: Path) -> "Listing | None":
        try:
            fields = json.loads(note.read_bytes())
            return cls(**{name: fields[name] for name in cls.__dataclass_fields__ if name in fields})
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def source(self) -> Source:
        return Source(self.name, self.version, tuple(self.files), licence=self.licence)


def listed(note: Path, repository: str, sized: Sequence[str] = ()) -> Listing:
    """The listing in `note`, with the sizes of those files. The hub is asked for whatever it lacks."""

    def suffices(note: Path) -> bool:
        return (known := Listing.read(note)) is not None and known.sizes.keys() >= set(sized)

    def ask(output: Path) -> None:
        hub = import_alone(HUB)
        known = Listing.read(note) or hub.list_repository(repository)
        sizes = {file: hub.size(known.source(), file) for file in sized if file not in known.sizes}
        output.write_text(json.dumps(asdict(replace(known, sizes=known.sizes | sizes))))

    ensure(note, suffices, ask)
    listing = Listing.read(note)
    assert listing
    return listing
