"""Finds the GGUF file that a model's name means."""

import re
from pathlib import Path

from engines.errors import LoadError
from engines.store import Source, Store

USUAL_QUANTISATION = "Q4_K_M"
SHARD = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")


def model_files(model: str, store: Store) -> tuple[Source, list[str]]:
    """A GGUF file's shards, or else a checkpoint's weights. Nothing is downloaded.

    `model` is a file, a folder or a repository; the last may end in `:quantisation` or `:file`.
    """
    if Path(model).is_file():
        return Source.local(Path(model)), _shards_of(Path(model))
    name, _, wanted = (model, "", "") if Path(model).is_absolute() else model.partition(":")
    source = store.find(name)
    models: dict[str, list[str]] = {}
    for file in sorted(source.files):
        if file.endswith(".gguf") and "mmproj" not in file.lower():  # those are image encoders
            models.setdefault(SHARD.sub("", file), []).append(file)
    if models or wanted:
        return source, models[_choose(source, list(models), wanted)]
    if not source.weights():
        raise LoadError(f"{name} holds neither a GGUF file nor a transformers checkpoint")
    return source, source.weights()


def fetch_gguf(model: str, store: Store) -> Path:
    if Path(model).is_file():
        return Path(model)
    source, files = model_files(model, store)
    if files[0].endswith(".gguf"):
        return store.fetch(source, files) / files[0]
    return (
        store.convert(source, source.matching("*.json") + files, "engines.chat.convert:to_gguf")
        / "model.gguf"
    )


def weight_bytes(path: Path) -> int:
    return sum(path.with_name(shard).stat().st_size for shard in _shards_of(path))


def _shards_of(path: Path) -> list[str]:
    whole = SHARD.sub("", path.name)
    return sorted(file.name for file in path.parent.iterdir() if SHARD.sub("", file.name) == whole)


def _choose(source: Source, files: list[str], wanted: str) -> str:
    if len(files) == 1 and not wanted:
        return files[0]
    wanted = wanted or USUAL_QUANTISATION
    label = re.compile(rf"(^|[-._/]){re.escape(wanted)}(\.gguf)?$", re.IGNORECASE)
    if matches := [file for file in files if label.search(file)]:
        return min(matches, key=len)
    raise LoadError(f"{source.name} has no {wanted} file; its GGUF files are: {', '.join(files) or 'none'}")
