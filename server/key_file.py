"""The keys on disk: the owner's in plain text, the others as hashes in one versioned file."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from filelock import FileLock
from pydantic import Field, ValidationError

from engines.settings import Settings
from engines.store.atomic import flush
from server.config import Address, ConfigError
from server.errors import describe_invalid

OWNER = "owner"
OWNER_FILE, KEYS_FILE = "owner.key", "keys.json"


class Rights(Settings):
    concurrency: int | None = Field(default=None, ge=1)
    """None for the server's own limit."""
    models: list[Address] | None = None
    """The chat addresses that it may call. None for all."""
    unshielded: bool = True
    offline_model: Address | None = None
    """A pool's address, which answers while the model that was asked for is offline."""


class StoredKey(Rights):
    name: Annotated[str, Field(pattern=r"^\w[\w.@+-]*$", max_length=64)]  # it goes into log lines
    sha256: str
    created: datetime


class Contents(Settings):
    version: Literal[1]
    keys: list[StoredKey]


def new_key() -> str:
    return f"qk-{secrets.token_urlsafe(32)}"


def digest(key: bytes) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key).hexdigest()


def owner_key(home: Path) -> str:
    """The first call makes it."""
    path = home / OWNER_FILE
    if not path.exists():
        with _sole_writer(home):
            if not path.exists():
                _replace(path, new_key())
    if not (key := path.read_text(encoding="utf-8-sig").strip()):
        raise ConfigError(f"{path} is empty; remove it to have a new key made")
    return key


def read_keys(home: Path) -> list[StoredKey]:
    path = home / KEYS_FILE
    try:
        return Contents.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf")).keys
    except FileNotFoundError:
        return []
    except ValidationError as error:
        raise ConfigError(
            f"{path} is damaged, or is from a later release of Quintet ({describe_invalid(error)})"
        ) from None


@contextmanager
def editing_keys(home: Path) -> Iterator[list[StoredKey]]:
    """Change the list in place. It is saved if the block ends well."""
    with _sole_writer(home):
        keys = read_keys(home)
        yield keys
        _replace(home / KEYS_FILE, Contents(version=1, keys=keys).model_dump_json(indent=2))


def _sole_writer(home: Path) -> FileLock:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(home / "keys.lock", mode=0o600)


def _replace(path: Path, text: str) -> None:
    """A reader, a kill or a power cut finds the old content or the new, never a part."""
    draft = path.with_suffix(".partial")
    try:
        draft.touch(mode=0o600)
        with draft.open("w", encoding="utf-8") as file:
            print(text, file=file, flush=True)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    flush(path.parent)
