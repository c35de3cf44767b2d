"""Who may call: a key's holder or, without keys, a program on this machine."""

import ipaddress
from collections.abc import Container
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from server.errors import InvalidKey
from server.keys import THE_OWNER, Caller, Keys

OPEN_PATHS = ("/", "/healthz", "/readyz", "/openapi.json")
PAGE_FILES = "/web/"


class AccessMiddleware:
    """Puts the `Caller` in `scope["user"]`, or refuses before any of the body is read."""

    def __init__(self, app: ASGIApp, keys: Keys | None, origins: Container[str]) -> None:
        self.app = app
        self.keys = keys
        self.origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] not in OPEN_PATHS and not scope["path"].startswith(PAGE_FILES):
            headers = Headers(scope=scope)
            scope["user"] = (
                _key_holder(headers, self.keys)
                if self.keys
                else _local_caller(scope["scheme"], headers, self.origins)
            )
        await self.app(scope, receive, send)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _key_holder(headers: Headers, keys: Keys) -> Caller:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise InvalidKey("no API key: send the header 'Authorization: Bearer <key>'")
    if holder := keys.holder(key.encode("latin-1").strip()):
        return holder
    raise InvalidKey("the API key is not valid")


def _local_caller(scheme: str, headers: Headers, other_origins: Container[str]) -> Caller:
    """A web page can reach loopback through the user's browser, which then names the page's site."""
    own_origin = f"{scheme}://{headers.get('host', '')}"
    origin = headers.get("origin", own_origin)
    try:
        local = is_loopback(urlsplit(own_origin).hostname or "")
    except ValueError:
        local = False
    if not local or (origin != own_origin and origin not in other_origins):
        raise InvalidKey(
            "a server started with --no-auth answers only on a loopback Host, and to no other Origin"
        )
    return THE_OWNER
