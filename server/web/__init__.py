"""Serves the page at `/`, and signs it in. Its files need no key; the calls that it makes do."""

from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route

from server.errors import InvalidKey
from server.ticket import Ticket
from server.wire import json_response

FOLDER = Path(__file__).parent
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",
    "media-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With these two the browser itself refuses to turn any string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
HEADERS = {
    "Content-Security-Policy": "; ".join(POLICY),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # or an upgrade could mix old modules with new
}


def routes(ticket: Ticket | None) -> list[BaseRoute]:
    files = {file.name: file for file in FOLDER.iterdir() if file.suffix in MEDIA_TYPES}

    async def page(request: Request) -> Response:
        if not (file := files.get(request.path_params.get("name", "index.html"))):
            raise HTTPException(404)
        return FileResponse(file, headers=HEADERS, media_type=MEDIA_TYPES[file.suffix])

    async def sign_in(request: Request) -> Response:
        if not ticket:
            raise InvalidKey("this server asks for no key")
        key = ticket.redeem(request.headers.get("x-ticket", ""))
        return json_response({"key": key}, headers={"Cache-Control": "no-store"})

    return [Route("/", page), Route("/web/sign-in", sign_in, methods=["POST"]), Route("/web/{name}", page)]
