"""Every error's status and code, and the way it reaches the client."""

import asyncio
import math
from contextlib import suppress

import orjson
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from typing_extensions import TypedDict

from engines import errors as engine
from engines.pool.errors import AllCopiesFailed
from server import sse


class InvalidKey(Exception):
    pass


class ModelNotAllowed(Exception):
    pass


class Shielded(Exception):
    pass


class ModelNotFound(Exception):
    pass


class KeyBusy(engine.Busy):
    pass


class ShuttingDown(engine.Unavailable):
    def __init__(self) -> None:
        super().__init__("the server is shutting down")


class DeadlinePassed(Exception):
    pass


class ClientLeft(Exception):
    """Its status and code are for the log and the metrics."""


STATUS_AND_CODE: dict[type[Exception], tuple[int, str]] = {
    engine.InvalidInput: (400, "invalid_request_error"),
    engine.MissingCapability: (400, "unsupported_model_capability"),
    InvalidKey: (401, "invalid_api_key"),
    ModelNotAllowed: (403, "model_not_allowed"),
    Shielded: (403, "unshielded_access_required"),
    ModelNotFound: (404, "model_not_found"),
    engine.Busy: (429, "model_busy"),
    KeyBusy: (429, "client_concurrency_exceeded"),
    ClientLeft: (499, "client_left"),
    engine.InferenceFailed: (502, "provider_request_failed"),
    engine.UnusableOutput: (502, "provider_protocol_error"),
    AllCopiesFailed: (502, "all_providers_failed"),
    engine.Unavailable: (503, "provider_unavailable"),
    DeadlinePassed: (504, "request_timeout"),
}
MOST_FAULTS_SHOWN = 3
LONGEST_RETRY_AFTER = 60  # the OpenAI SDKs ignore a longer one, and retry at once
LAST_WORDS_SECONDS = 5  # a client that has stopped reading is not waited for


class ErrorDetail(TypedDict):
    message: str
    type: str
    code: str


class ErrorAnswer(TypedDict):
    error: ErrorDetail


def error_response(error: Exception, scope: Scope) -> Response:
    """Leaves the code in `scope`, for the journal."""
    message = str(error)
    headers: dict[str, str] = {}
    if isinstance(error, HTTPException):  # the router's own: no such path, or another method
        status, code = error.status_code, "invalid_request_error"
        message = f"{scope['method']} {scope['path'][:200]}: {error.detail}"
        headers.update(error.headers or {})
    elif known := next((kind for kind in type(error).__mro__ if kind in STATUS_AND_CODE), None):
        status, code = STATUS_AND_CODE[known]
    else:
        engine.log_fault(error)
        status, code = STATUS_AND_CODE[engine.InferenceFailed]
        message = f"the request failed with {type(error).__name__}; see the server's log"
    if isinstance(error, engine.Busy):
        headers["Retry-After"] = str(min(max(1, math.ceil(error.retry_after)), LONGEST_RETRY_AFTER))
    if isinstance(error, InvalidKey):
        headers["WWW-Authenticate"] = "Bearer"

    scope["error_code"] = code
    kind = (
        "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    )
    message = message.encode(errors="replace").decode()
    body: ErrorAnswer = {"error": {"message": message, "type": kind, "code": code}}
    return Response(orjson.dumps(body), status, headers, media_type="application/json")


def describe_invalid(error: ValidationError) -> str:
    """Pydantic's findings as `messages[0].role: what is wrong`, without echoing the input."""
    faults = []
    for fault in error.errors()[:MOST_FAULTS_SHOWN]:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        cause = (
            "unknown key"
            if fault["type"] == "extra_forbidden"
            else fault["msg"].removeprefix("Value error, ")
        )
        faults.append(f"{path.removeprefix('.')[:200]}: {cause}" if path else cause)
    return "; ".join(faults)


class ErrorMiddleware:
    """Answers an exception with an error response or, once a stream is open, an error event."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        last_sent: Message | None = None

        async def watched_send(message: Message) -> None:
            nonlocal last_sent
            await send(message)
            last_sent = message

        try:
            await self.app(scope, receive, watched_send)
        except Exception as error:
            response = error_response(error, scope)
            with suppress(TimeoutError):
                async with asyncio.timeout(LAST_WORDS_SECONDS):
                    if last_sent is None:
                        await response(scope, receive, send)
                    elif last_sent["type"] == "http.response.start" or last_sent.get("more_body"):
                        body = sse.last_words(scope, bytes(response.body))
                        await send({"type": "http.response.body", "body": body})
