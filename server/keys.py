"""The owner's key."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

OWNER = "owner"
KEY_VARIABLE = "QUINTET_API_KEY"


class Keys:
    def __init__(self, owner_key: str) -> None:
        self._owner_key = owner_key.encode()

    def holder(self, key: bytes) -> str | None:
        """Whose key this is."""
        return OWNER if hmac.compare_digest(key, self._owner_key) else None


def key_file(home: Path) -> Path:
    return home / "owner.key"


def key_from_environment() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def stored_key(home: Path) -> str:
    """The key in `home`, which the first call makes."""
    path = key_file(home)
    if not path.exists():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=home) as draft:  # made with mode 0600
            draft.write(f"qk-{secrets.token_urlsafe(32)}\n")
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):  # unlike a rename, a link never replaces another start's key
                path.hardlink_to(draft.name)
    if not (key := path.read_text(encoding="utf-8-sig").strip()):
        raise OSError(f"{path} is empty; remove it to have a new key made")
    return key
