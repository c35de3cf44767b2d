"""Models, capabilities and health as they are on the wire."""

from collections.abc import Sequence
from typing import Literal

from typing_extensions import TypedDict

from engines.service import Progress, State
from engines.settings import Device


class Pooled(TypedDict, total=False):
    pool: str
    copies: int


class Availability(Pooled):
    available_nodes: int
    capacity: int
    inflight: int
    queued: int
    state: State
    progress: Progress | None
    device: Device | None
    notes: Sequence[str]


class Model(Availability):
    id: str
    object: Literal["model"]
    created: int
    owned_by: str
    name: str
    kind: Literal["chat"]
    capabilities: Sequence[str]


class ModelList(TypedDict):
    object: Literal["list"]
    data: list[Model]


class Capability(Availability):
    id: str
    object: Literal["capability"]
    name: str
    endpoint: str
    model: str
    languages: Sequence[str]


class CapabilityList(TypedDict):
    object: Literal["list"]
    data: list[Capability]


class Health(TypedDict):
    status: str
