"""`quintet models`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from engines.store.disk import readable, size_of
from engines.store.inventory import Entry, entries
from server.commands.flags import configured
from server.commands.holdings import Holding, holdings
from server.commands.licences import licence_of
from server.config import ConfigError, model_store
from server.table import aligned

WARNING = "Another configuration may use these, and would have to fetch or convert them again."


def run(arguments: argparse.Namespace) -> None:
    store = model_store()
    held = list(holdings(configured(arguments), store))
    stored = entries(store.folder)
    others = [entry for entry in stored if not any(_uses(holding, entry) for holding in held)]
    if arguments.prune is not None:
        _prune(_named(others, arguments.prune), asked=arguments.yes)
        return
    print(_configured(held))
    if others:
        print(f"\nNot used by this configuration (--prune removes them):\n\n{_table(others)}")
    print(f"\n{store.folder} holds {_total(stored)}.")


def _uses(holding: Holding, entry: Entry) -> bool:
    """A model that is not ready keeps all that bears its name, since that may be what mends it."""
    local = [Path(holding.model), *(source.folder for source in holding.sources if source.folder)]
    return (
        entry.folder in holding.paths
        or any(path.resolve().is_relative_to(entry.folder.resolve()) for path in local if path.is_absolute())
        or (holding.fault is not None and any(source.name == entry.model for source in holding.sources))
    )


def _configured(held: Sequence[Holding]) -> str:
    rows = [("Service", "Model", "Device", "Size", "Licence", "State")]
    for holding in held:
        if holding.stands_in and (holding.fault or not holding.paths):
            continue
        local = [Path(holding.model)] if Path(holding.model).is_absolute() else []
        size = 0 if holding.fault else sum(map(size_of, holding.paths or local))
        state = holding.fault or ("ready, as a stand-in" if holding.stands_in else "ready")
        rows.append(
            (
                holding.service,
                holding.model,
                holding.device,
                readable(size) if size else "",
                licence_of(holding),
                state,
            )
        )
    return aligned(rows)


def _table(stored: Sequence[Entry]) -> str:
    rows = [
        (
            entry.model,
            entry.form + (", in use" if entry.in_use() else ""),
            readable(entry.size),
            _place(entry),
        )
        for entry in stored
    ]
    return aligned([("Model", "Kept as", "Size", "Folder"), *rows])


def _named(others: list[Entry], names: Sequence[str]) -> list[Entry]:
    for name in names:
        if not any(name in (entry.model, _place(entry)) for entry in others):
            raise ConfigError(f"{name} is not among the unused models that `quintet models` lists")
    return [entry for entry in others if not names or {entry.model, _place(entry)} & set(names)]


def _prune(unused: Sequence[Entry], *, asked: bool) -> None:
    if not unused:
        print("There is nothing to remove.")
        return
    print(f"{_table(unused)}\n\n{WARNING}", flush=True)
    if not asked and not sys.stdin.isatty():
        raise ConfigError("nothing was removed. To remove them, add --yes.")
    if asked or _agrees():
        removed = [entry for entry in unused if entry.remove()]
        for entry in unused:
            if entry not in removed:
                print(f"Kept {_place(entry)}, which a running Quintet is using.")
        print(f"Removed {_total(removed)}.")


def _agrees() -> bool:
    print("Remove them? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _place(entry: Entry) -> str:
    return "/".join(entry.folder.parts[-2:])


def _total(stored: Sequence[Entry]) -> str:
    return readable(sum(entry.size for entry in stored))
