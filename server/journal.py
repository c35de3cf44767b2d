"""The record of each request: an id, one line in the log, and its share of the metrics."""

import logging
import secrets
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from server.metrics import Metrics

logger = logging.getLogger(__name__)


class JournalMiddleware:
    """Records the route's own pattern, never the path: a caller can put anything there, even a key."""

    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute], metrics: Metrics) -> None:
        self.app = app
        self.routes = routes
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request_id, started, route = f"req_{secrets.token_hex(8)}", time.monotonic(), self._pattern(scope)
        status = 0

        async def labelled_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self.app(scope, receive, labelled_send)
        finally:
            seconds, code = time.monotonic() - started, scope.get("error_code")
            self.metrics.count_request(route, status, code, seconds)
            logger.log(
                logging.DEBUG if status < 400 and _is_page_polling(scope) else logging.INFO,
                "time=%s id=%s key=%s route=%s status=%d code=%s seconds=%.3f",
                datetime.now(UTC).isoformat(timespec="milliseconds"),
                request_id,
                scope["user"].name if "user" in scope else "-",
                route,
                status,
                code or "-",
                seconds,
            )

    def _pattern(self, scope: Scope) -> str:
        matching = (route for route in self.routes if route.matches(scope)[0] != Match.NONE)
        return getattr(next(matching, None), "path_format", "other")


def _is_page_polling(scope: Scope) -> bool:
    return scope["method"] == "GET" and (b"sec-fetch-site", b"same-origin") in scope["headers"]
