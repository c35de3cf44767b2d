"""`quintet key add | list | revoke`."""

import argparse
import sys
from datetime import UTC, datetime

from pydantic import ValidationError

from server.config import ConfigError, home
from server.errors import describe_invalid
from server.key_file import OWNER, OWNER_FILE, Rights, StoredKey, digest, editing_keys, new_key, read_keys
from server.table import aligned


def run(arguments: argparse.Namespace) -> None:
    {"add": _add, "list": _list, "revoke": _revoke}[arguments.action](arguments)


def _add(arguments: argparse.Namespace) -> None:
    key = new_key()
    rights = {field: getattr(arguments, field) for field in Rights.model_fields}
    now = datetime.now(UTC).replace(microsecond=0)
    try:
        stored = StoredKey(name=arguments.name, sha256=digest(key.encode()), created=now, **rights)
    except ValidationError as error:
        raise ConfigError(describe_invalid(error)) from None
    with editing_keys(home()) as keys:
        if stored.name in (OWNER, *(other.name for other in keys)):
            raise ConfigError(f"there is already a key named {stored.name}")
        keys.append(stored)
    print(key)
    print(f"The key for {stored.name} works from now on. It cannot be shown again.", file=sys.stderr)


def _list(arguments: argparse.Namespace) -> None:
    rows = [("Name", "Created", "At once", "Chat models", "When offline"), (OWNER, "", "default", "all", "")]
    for key in read_keys(home()):
        models = ", ".join(key.models or ["all"]) if key.unshielded else "none (unshielded access is off)"
        at_once = str(key.concurrency or "default")
        rows.append((key.name, f"{key.created:%Y-%m-%d}", at_once, models, key.offline_model or ""))
    print(aligned(rows))


def _revoke(arguments: argparse.Namespace) -> None:
    if arguments.name == OWNER:
        raise ConfigError(f"to replace the owner's key, remove {home() / OWNER_FILE} and restart the server")
    with editing_keys(home()) as keys:
        if not (named := [key for key in keys if key.name == arguments.name]):
            raise ConfigError(f"there is no key named {arguments.name!r} in {home()}")
        keys.remove(*named)
    print(f"The key for {arguments.name} no longer works.", file=sys.stderr)
