"""Who may call: a key's holder or, without keys, a program on this machine."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from server.errors import InvalidKey
from server.keys import OWNER, Keys

OPEN_PATHS = ("/healthz", "/readyz")


class AccessMiddleware:
    """Puts the caller's name in `scope["user"]`, or refuses before any of the body is read."""

    def __init__(self, app: ASGIApp, keys: Keys | None) -> None:
        self.app = app
        self.keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] not in OPEN_PATHS:
            headers = Headers(scope=scope)
            scope["user"] = _key_holder(headers, self.keys) if self.keys else _local_caller(headers)
        await self.app(scope, receive, send)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _key_holder(headers: Headers, keys: Keys) -> str:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise InvalidKey("no API key: send the header 'Authorization: Bearer <key>'")
    if holder := keys.holder(key.strip().encode("latin-1")):
        return holder
    raise InvalidKey("the API key is not valid")


def _local_caller(headers: Headers) -> str:
    """A web page can reach loopback through the user's browser, which then names the page's site."""
    own_origin = f"http://{headers.get('host', '')}"
    try:
        local = is_loopback(urlsplit(own_origin).hostname or "")
    except ValueError:
        local = False
    if not local or headers.get("origin", own_origin) != own_origin:
        raise InvalidKey(
            "a server started with --no-auth answers only on a loopback Host, and to no other Origin"
        )
    return OWNER
