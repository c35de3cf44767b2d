"""What a folder held when it was made. A damaged model may crash its library, or quietly answer wrongly."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

FILE = ".quintet-manifest"
CHECKED = ".quintet-checked"


@dataclass(frozen=True)
class Manifest:
    model: str
    digests: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> "Manifest | None":
        try:
            return cls(**json.loads((folder / FILE).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None


def seal(folder: Path, model: str) -> None:
    files = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    manifest = Manifest(model, {file: _digest(folder / file) for file in files})
    (folder / FILE).write_text(json.dumps(asdict(manifest), indent=2))
    (folder / CHECKED).write_text(_stamps(folder, manifest))


def is_intact(folder: Path, *, read_all: bool = False) -> bool:
    """As git does, this reads the files only if something has touched them since they were last read."""
    if not (manifest := Manifest.read(folder)):
        return False
    checked = folder / CHECKED
    try:
        stamps = _stamps(folder, manifest)
        if not read_all and checked.exists() and checked.read_bytes() == stamps.encode():
            return True
        intact = all(_digest(folder / file) == digest for file, digest in manifest.digests.items())
    except FileNotFoundError:
        return False
    with suppress(OSError):  # on a full or read-only disk, they are read again next time
        checked.write_text(stamps if intact else "")
    return intact


def _stamps(folder: Path, manifest: Manifest) -> str:
    """No copying tool can preserve a ctime, so a folder that was carried here is read once."""
    states = [(folder / file).stat() for file in (FILE, *manifest.digests)]
    return repr([(state.st_size, state.st_ctime_ns) for state in states])


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
