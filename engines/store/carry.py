"""Copies what one store holds into another."""

import shutil
from pathlib import Path

from engines.store import manifest
from engines.store.atomic import ensure


def carry(source: Path, target: Path) -> None:
    """`source` is a note or a sealed folder."""

    def is_same(copy: Path) -> bool:
        if source.is_file():
            return copy.is_file() and copy.read_bytes() == source.read_bytes()
        return manifest.Manifest.read(copy) == manifest.Manifest.read(source) and manifest.is_intact(copy)

    def fill(output: Path) -> None:
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, output)

    ensure(target, is_same, fill)
