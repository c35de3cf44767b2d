"""What is being served, and how busy it is."""

from starlette.requests import Request
from starlette.responses import Response

from engines.ensemble import Ensemble
from engines.service import Status
from server.routes.addresses import callable_by, look_up
from server.traffic import Traffic
from server.wire import json_response


async def list_models(ensemble: Ensemble, started: int, request: Request) -> Response:
    models = [
        _model(address, status, started)
        for address, service in callable_by(request.user, ensemble.chat).items()
        if (status := service.status()).state != "off"
    ]
    return json_response({"object": "list", "data": models})


async def show_model(ensemble: Ensemble, started: int, request: Request) -> Response:
    address = request.path_params["model"]
    return json_response(_model(address, look_up(ensemble.chat, request.user, address).status(), started))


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


async def readiness(ensemble: Ensemble, traffic: Traffic, request: Request) -> Response:
    states = {service.status().state for service in ensemble.by_name().values()}
    status = "loading" if "loading" in states else "ready" if "ready" in states else "failed"
    if traffic.draining:
        status = "stopping"
    return json_response({"status": status}, 200 if status == "ready" else 503)


def _model(address: str, status: Status, started: int) -> dict[str, object]:
    return {
        "id": address,
        "object": "model",
        "created": started,
        "owned_by": "ompera-pool" if status.pool else "ompera-owner",
        "name": status.description.model,
        "kind": "chat",
        "capabilities": status.description.capabilities,
        **_availability(status),
    }


def _availability(status: Status) -> dict[str, object]:
    return {
        **({"pool": status.pool, "copies": status.copies} if status.pool else {}),
        "available_nodes": status.copies,
        "capacity": status.capacity,
        "inflight": status.inflight,
        "queued": status.queued,
        "state": status.state,
        "progress": status.progress,
        "device": status.description.device,
        "notes": [status.reason] if status.reason else status.description.notes,
    }
