"""Which chat model answers a caller who names an address."""

from collections.abc import Mapping

from engines.chat.types import ChatEvent, ChatRequest
from engines.service import Service
from server.errors import ModelNotAllowed, ModelNotFound, Shielded
from server.keys import Caller

Chat = Service[ChatRequest, ChatEvent]


def callable_by(caller: Caller, models: Mapping[str, Chat]) -> dict[str, Chat]:
    """Every model here runs on somebody's own computer, which the spec calls unshielded."""
    return {
        address: service
        for address, service in models.items()
        if caller.unshielded and (caller.models is None or address in caller.models)
    }


def look_up(models: Mapping[str, Chat], caller: Caller, address: str) -> Chat:
    if not caller.unshielded:
        raise Shielded("this key has no unshielded access, which every chat model on this server needs")
    allowed = callable_by(caller, models)
    if address in allowed:
        return allowed[address]
    choice = ", ".join(allowed) or "none"
    if address in models:
        raise ModelNotAllowed(f"this key may not call {address}; it may call: {choice}")
    raise ModelNotFound(f"there is no model {address[:200]!r}; this key may call: {choice}")


def resolve(models: Mapping[str, Chat], caller: Caller, address: str) -> tuple[str, Chat]:
    """The model at `address` or, while that one is offline, the pool model that the key names."""
    service = look_up(models, caller, address)
    if caller.offline_model and caller.offline_model in models and service.status().state != "ready":
        stand_in = models[caller.offline_model]
        if stand_in.status().state == "ready":
            return caller.offline_model, stand_in
    return address, service
