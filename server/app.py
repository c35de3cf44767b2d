"""The application: which path leads to which route, behind which guards."""

import time
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from engines.ensemble import Ensemble
from server import openapi, web
from server.access import AccessMiddleware
from server.config import ServerSettings
from server.errors import ErrorMiddleware, error_response
from server.guard import BodyLimit, GuardMiddleware
from server.journal import JournalMiddleware
from server.keys import Keys
from server.metrics import MeteredChat, Metrics
from server.routes import chat, completions, embeddings, ocr, responses, speech, status, translation
from server.traffic import Traffic
from server.wire import MEBIBYTE

# The routes check the exact limits. These leave room for base64, line breaks and JSON escapes.
CHAT_BODY = BodyLimit(8 * MEBIBYTE, "no model's context holds that much")
EMBEDDINGS_BODY = BodyLimit(MEBIBYTE, "input may be 65,536 bytes in total")
TRANSLATION_BODY = BodyLimit(MEBIBYTE, "input may be 4,096 bytes")
FILE_BODY = BodyLimit(36 * MEBIBYTE, "a file may be 23 MiB")


def create_app(
    settings: ServerSettings, ensemble: Ensemble, keys: Keys | None, traffic: Traffic
) -> Starlette:
    """With no `keys`, any program on this machine may call."""
    metrics = Metrics(ensemble)
    models = {address: MeteredChat(address, service, metrics) for address, service in ensemble.chat.items()}
    started = int(time.time())

    def post(path: str, endpoint: Callable[[Request], Awaitable[Response]], body: BodyLimit) -> Route:
        guard = Middleware(GuardMiddleware, traffic, settings.request_timeout, body)
        return Route(path, endpoint, methods=["POST"], middleware=[guard])

    routes: list[BaseRoute] = [
        post("/v1/chat/completions", partial(chat.complete, models), CHAT_BODY),
        post("/v1/responses", partial(responses.respond, models, responses.RecentItems()), CHAT_BODY),
        post("/v1/completions", partial(completions.complete, models), CHAT_BODY),
        post("/v1/embeddings", partial(embeddings.embed, ensemble.embeddings), EMBEDDINGS_BODY),
        post("/v1/audio/transcriptions", partial(speech.transcribe, ensemble.speech), FILE_BODY),
        post("/v1/audio/translations", partial(speech.translate, ensemble.speech), FILE_BODY),
        post("/v1/ocr", partial(ocr.recognise, ensemble.ocr), FILE_BODY),
        post("/v1/translations", partial(translation.translate, ensemble.translation), TRANSLATION_BODY),
        Route("/v1/models", partial(status.list_models, ensemble, started)),
        Route("/v1/models/{model:path}", partial(status.show_model, ensemble, started)),
        Route("/v1/capabilities", partial(status.list_capabilities, ensemble)),
        Route("/healthz", status.health),
        Route("/readyz", partial(status.readiness, ensemble, traffic)),
        Route("/metrics", metrics.scrape),
        *web.routes(keys.ticket if keys else None),
    ]
    routes.append(openapi.route(routes))
    return Starlette(
        routes=routes,
        middleware=[
            Middleware(JournalMiddleware, routes, metrics),
            *([_cors(settings.cors_origins)] if settings.cors_origins else []),
            Middleware(ErrorMiddleware),
            Middleware(AccessMiddleware, keys, settings.cors_origins),
        ],
        exception_handlers={HTTPException: _no_route},
    )


def _cors(origins: list[str]) -> Middleware:
    return Middleware(
        CORSMiddleware,
        allow_origins=origins,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],  # the SDKs send a dozen of their own
        expose_headers=["Retry-After", "X-Ompera-Model", "X-Request-Id"],
    )


async def _no_route(request: Request, error: Exception) -> Response:
    return error_response(error, request.scope)
