"""What is being served, and how busy it is."""

from starlette.requests import Request
from starlette.responses import Response

from engines.ensemble import Ensemble
from engines.service import Status
from server.wire import json_response


async def list_models(ensemble: Ensemble, started: int, request: Request) -> Response:
    models = [
        {
            "id": address,
            "object": "model",
            "created": started,
            "owned_by": "ompera-owner",
            "name": status.description.model,
            "kind": "chat",
            "capabilities": status.description.capabilities,
            **_availability(status),
        }
        for address, service in ensemble.chat.items()
        if (status := service.status()).state != "off"
    ]
    return json_response({"object": "list", "data": models})


async def list_capabilities(ensemble: Ensemble, request: Request) -> Response:
    services = [
        ("translation", "Translation", "/v1/translations", ensemble.translation.status()),
        ("ocr", "Text from images", "/v1/ocr", ensemble.ocr.status()),
        ("speech_to_text", "Speech to text", "/v1/audio/transcriptions", ensemble.speech.status()),
        ("embeddings", "Embeddings", "/v1/embeddings", ensemble.embeddings.status()),
    ]
    capabilities = [
        {
            "id": identifier,
            "object": "capability",
            "name": name,
            "endpoint": endpoint,
            "model": status.description.model,
            "languages": status.description.languages,
            **_availability(status),
        }
        for identifier, name, endpoint, status in services
    ]
    return json_response({"object": "list", "data": capabilities})


async def health(request: Request) -> Response:
    return json_response({"status": "alive"})


async def readiness(ensemble: Ensemble, request: Request) -> Response:
    states = {service.status().state for service in ensemble.by_name().values()}
    status = "loading" if "loading" in states else "ready" if "ready" in states else "failed"
    return json_response({"status": status}, 200 if status == "ready" else 503)


def _availability(status: Status) -> dict[str, object]:
    return {
        "available_nodes": int(status.state == "ready"),
        "capacity": status.capacity,
        "inflight": status.inflight,
        "queued": status.queued,
        "state": status.state,
        "device": status.description.device,
        "notes": [status.reason] if status.reason else status.description.notes,
    }
