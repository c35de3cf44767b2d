"""What a sign-in link carries in place of the key, since a browser's history keeps the link for good."""

import hmac
import math
import secrets
import time
from collections.abc import Callable

from server.errors import InvalidKey

SECONDS_AFTER_USE = 60  # for a second click, or a second browser


class Ticket:
    def __init__(self, key: str, clock: Callable[[], float] = time.monotonic) -> None:
        self.code = secrets.token_urlsafe(24)
        self._key = key
        self._clock = clock
        self._expires = math.inf

    def redeem(self, code: str) -> str:
        if not hmac.compare_digest(code.encode(), self.code.encode()) or self._clock() > self._expires:
            raise InvalidKey("this sign-in link has been used, or is from an earlier start")
        self._expires = min(self._expires, self._clock() + SECONDS_AFTER_USE)
        return self._key
