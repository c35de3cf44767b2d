"""Whose key a request carries, and what that caller may do."""

import hmac
import logging
from pathlib import Path

from server.config import ConfigError
from server.key_file import KEYS_FILE, OWNER, Rights, digest, read_keys
from server.ticket import Ticket

logger = logging.getLogger(__name__)

KEY_VARIABLE = "QUINTET_API_KEY"


class Caller(Rights):
    id: str
    """Unlike a name, it never passes from a revoked key to a new one."""
    name: str


THE_OWNER = Caller(id=OWNER, name=OWNER)


class Keys:
    """The owner's key and those stored in `home`. A change to the file counts from the next request."""

    def __init__(self, owner_key: str, home: Path | None = None) -> None:
        self.ticket = Ticket(owner_key)
        self._owner_digest = digest(owner_key.encode())
        self._home = home
        self._edition = self._edition_on_disk()
        self._callers = self._read()

    def holder(self, key: bytes) -> Caller | None:
        sha256 = digest(key)
        if hmac.compare_digest(sha256, self._owner_digest):
            return THE_OWNER
        if (edition := self._edition_on_disk()) != self._edition:
            self._edition, self._callers = edition, {}  # a revoked key must not outlive a damaged file
            try:
                self._callers = self._read()
            except (ConfigError, OSError) as error:
                logger.error("Only the owner's key works: %s", error)
                if isinstance(error, OSError):  # which may pass, as a shortage of file descriptors does
                    self._edition = ()
        return self._callers.get(sha256)

    def _read(self) -> dict[str, Caller]:
        return {
            key.sha256: Caller(id=key.sha256[:16], **key.model_dump(exclude={"sha256", "created"}))
            for key in (read_keys(self._home) if self._home else ())
        }

    def _edition_on_disk(self) -> tuple[int, ...]:
        try:
            status = (self._home / KEYS_FILE).stat() if self._home else None
        except OSError:
            return ()
        return (status.st_ino, status.st_size, status.st_ctime_ns) if status else ()
