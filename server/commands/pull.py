"""`quintet pull`."""

import argparse
import sys
from pathlib import Path

from engines.errors import LoadError, ModelRefused
from engines.loading import Loader
from engines.store import Store
from engines.store.carry import carry
from engines.store.disk import readable, size_of
from server.commands.flags import configured
from server.commands.holdings import Holding, holdings
from server.config import model_store


def run(arguments: argparse.Namespace) -> None:
    config = configured(arguments)
    store = Store(model_store().folder, read_all=True)
    failed = False
    for name, kind, settings in config.services():
        if settings.enabled:
            try:
                print(f"{name}: {Loader(kind, settings, store).pull()}: ready", flush=True)
            except LoadError as error:
                stand_in = isinstance(error, ModelRefused) and settings.small_model
                remedy = ". `quintet pull --small` fetches the small model, which runs in its place"
                print(f"{name}: {error}{remedy if stand_in else ''}", file=sys.stderr)
                failed = True
    if failed:
        raise LoadError(f"not every model is ready{', so none was copied' if arguments.to else ''}.")
    held = [holding for holding in holdings(config, store) if not holding.stands_in and not holding.fault]
    paths = {path for holding in held for path in holding.paths}
    print(f"These models take {readable(sum(map(size_of, paths)))} in {store.folder}.")
    if arguments.to:
        _copy(held, paths, store, arguments.to.absolute())


def _copy(held: list[Holding], paths: set[Path], store: Store, home: Path) -> None:
    for path in sorted(paths):
        carry(path, home / store.folder.name / path.relative_to(store.folder))
    print(f"They are copied to {home}. On the other machine, let QUINTET_HOME name that folder.")
    outside = {holding.model for holding in held if not holding.paths or Path(holding.model).is_absolute()}
    for model in sorted(outside):
        print(f"{model} is not the store's, so the other machine needs its own.")
