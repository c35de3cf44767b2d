"""A model's files, in a local folder or in a hub repository."""

import hashlib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path


@dataclass(frozen=True)
class Source:
    name: str
    """The repository or path, as configured."""
    version: str
    """Changes when the files do."""
    files: tuple[str, ...]
    folder: Path | None = None
    """Where the files are, for a local model."""
    licence: str | None = None
    """As the repository states it."""

    @classmethod
    def local(cls, path: Path) -> "Source":
        folder = path if path.is_dir() else path.parent
        found = sorted(file for file in folder.rglob("*") if file.is_file()) if path.is_dir() else [path]
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in found]
        version = hashlib.sha256(repr(stamps).encode()).hexdigest()
        return cls(str(path), version, tuple(file.relative_to(folder).as_posix() for file in found), folder)

    def matching(self, *patterns: str) -> list[str]:
        """Files that match any shell pattern. A `*` does not reach into folders."""
        return [
            file
            for file in self.files
            if any(
                fnmatchcase(file, pattern) and file.count("/") == pattern.count("/") for pattern in patterns
            )
        ]

    def weights(self) -> list[str]:
        """The files of a transformers checkpoint, in one format only."""
        return self.matching("model*.safetensors", "model.safetensors.index.json") or self.matching(
            "pytorch_model*.bin", "pytorch_model.bin.index.json"
        )
