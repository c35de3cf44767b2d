"""What is being served, and how busy it is."""

from starlette.requests import Request
from starlette.responses import Response

from engines.ensemble import Ensemble
from engines.service import Status
from server.operation import Operation
from server.routes.addresses import callable_by, look_up
from server.routes.status_answer import (
    Availability,
    Capability,
    CapabilityList,
    Health,
    Model,
    ModelList,
    Pooled,
)
from server.traffic import Traffic
from server.wire import json_response


@Operation(name="listModels", summary="The chat models that this key may call", gives=ModelList)
async def list_models(ensemble: Ensemble, started: int, request: Request) -> Response:
    models = [
        _model(address, status, started)
        for address, service in callable_by(request.user, ensemble.chat).items()
        if (status := service.status()).state != "off"
    ]
    return json_response(ModelList(object="list", data=models))


@Operation(name="showModel", summary="One chat model", gives=Model)
async def show_model(ensemble: Ensemble, started: int, request: Request) -> Response:
    address = request.path_params["model"]
    return json_response(_model(address, look_up(ensemble.chat, request.user, address).status(), started))


@Operation(name="listCapabilities", summary="The other four services", gives=CapabilityList)
async def list_capabilities(ensemble: Ensemble, request: Request) -> Response:
    services = [
        ("translation", "Translation", "/v1/translations", ensemble.translation.status()),
        ("ocr", "Text from images", "/v1/ocr", ensemble.ocr.status()),
        ("speech_to_text", "Speech to text", "/v1/audio/transcriptions", ensemble.speech.status()),
        ("embeddings", "Embeddings", "/v1/embeddings", ensemble.embeddings.status()),
    ]
    capabilities: list[Capability] = [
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
    return json_response(CapabilityList(object="list", data=capabilities))


@Operation(name="checkHealth", summary="Whether the process is alive", gives=Health)
async def health(request: Request) -> Response:
    return json_response(Health(status="alive"))


@Operation(name="checkReadiness", summary="Whether it can serve", gives=Health, statuses=(200, 503))
async def readiness(ensemble: Ensemble, traffic: Traffic, request: Request) -> Response:
    states = {service.status().state for service in ensemble.by_name().values()}
    status = "loading" if "loading" in states else "ready" if "ready" in states else "failed"
    if traffic.draining:
        status = "stopping"
    return json_response(Health(status=status), 200 if status == "ready" else 503)


def _model(address: str, status: Status, started: int) -> Model:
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


def _availability(status: Status) -> Availability:
    pooled: Pooled = {"pool": status.pool, "copies": status.copies} if status.pool else {}
    return {
        **pooled,
        "available_nodes": status.copies,
        "capacity": status.capacity,
        "inflight": status.inflight,
        "queued": status.queued,
        "state": status.state,
        "progress": status.progress,
        "device": status.description.device,
        "notes": [status.reason] if status.reason else status.description.notes,
    }
