"""The application: which path leads to which route, behind which guards."""

import time
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from engines.ensemble import Ensemble
from server.access import AccessMiddleware
from server.config import ServerSettings
from server.errors import ErrorMiddleware, error_response
from server.guard import GuardMiddleware, KeyConcurrency
from server.keys import Keys
from server.routes import chat, embeddings, ocr, speech, status, translation
from server.wire import MEBIBYTE

# The largest body, and what to tell the sender of a larger one. The routes check the exact limits;
# these leave room for base64, line breaks and JSON escapes.
CHAT_BODY = (8 * MEBIBYTE, "no model's context holds that much")
EMBEDDINGS_BODY = (MEBIBYTE, "input may be 65,536 bytes in total")
TRANSLATION_BODY = (MEBIBYTE, "input may be 4,096 bytes")
FILE_BODY = (36 * MEBIBYTE, "a file may be 23 MiB")


def create_app(settings: ServerSettings, ensemble: Ensemble, keys: Keys | None) -> Starlette:
    """With no `keys`, any program on this machine may call."""
    concurrency = KeyConcurrency(settings.key_concurrency)

    def post(path: str, endpoint: Callable[[Request], Awaitable[Response]], body: tuple[int, str]) -> Route:
        guard = Middleware(GuardMiddleware, concurrency, settings.request_timeout, *body)
        return Route(path, endpoint, methods=["POST"], middleware=[guard])

    return Starlette(
        routes=[
            post("/v1/chat/completions", partial(chat.complete, ensemble.chat), CHAT_BODY),
            post("/v1/embeddings", partial(embeddings.embed, ensemble.embeddings), EMBEDDINGS_BODY),
            post("/v1/audio/transcriptions", partial(speech.transcribe, ensemble.speech), FILE_BODY),
            post("/v1/audio/translations", partial(speech.translate, ensemble.speech), FILE_BODY),
            post("/v1/ocr", partial(ocr.recognise, ensemble.ocr), FILE_BODY),
            post("/v1/translations", partial(translation.translate, ensemble.translation), TRANSLATION_BODY),
            Route("/v1/models", partial(status.list_models, ensemble, int(time.time()))),
            Route("/v1/capabilities", partial(status.list_capabilities, ensemble)),
            Route("/healthz", status.health),
            Route("/readyz", partial(status.readiness, ensemble)),
        ],
        middleware=[Middleware(ErrorMiddleware), Middleware(AccessMiddleware, keys)],
        exception_handlers={HTTPException: _no_route},
    )


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    detail = f"{request.method} {request.scope['path'][:200]}: {error.detail}"
    return error_response(HTTPException(error.status_code, detail, error.headers))
