"""From a service's settings to a working engine: which device, which model, and what if either fails.

Each service has a module `engines.<service>.load` with two functions:

    fetch(settings, store) -> files       downloads and converts `settings.model` for `settings.device`
    load(files, plan) -> Engine
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from engines import cuda, hardware
from engines.child import call_in_child
from engines.cuda import CudaUnusable
from engines.engine import Engine
from engines.errors import LoadError, ModelRefused
from engines.fallback import REFUSALS, first_served
from engines.imports import import_alone
from engines.needs import need_of
from engines.placement import Spot
from engines.placer import Placer
from engines.service import Description
from engines.settings import Device, Kind, ServiceSettings
from engines.store import Store

SettingsT = TypeVar("SettingsT", bound=ServiceSettings, covariant=True)
Loaded = tuple[Engine[Any, Any, Any], Description]


@dataclass(frozen=True)
class Plan(Generic[SettingsT]):
    """How one engine is to run. `settings.model` is the model that was chosen."""

    settings: SettingsT
    device: Device
    threads: int
    store: Store
    gpus: Mapping[int, int] = field(default_factory=dict)
    """Bytes that it may take on each GPU, by CUDA's numbers. Only chat is given several."""

    @property
    def gpu(self) -> int:
        """Zero on the CPU, as the libraries expect."""
        return next(iter(self.gpus), 0)


class Loader:
    def __init__(
        self, kind: Kind, settings: ServiceSettings, store: Store, spot: Callable[[], Spot] | None = None
    ) -> None:
        """`spot` comes from a `Placer`. Without it, the engine has this process's GPUs to itself."""
        self._kind = kind
        self._settings = settings
        self._store = store
        self._spot = spot or partial(Placer([(kind, kind, settings)], store).spot, kind)

    def load(self) -> Loaded:
        """Raises CudaUnusable if the settings require CUDA and it fails, and else LoadError."""
        try:
            return self._load_on(self._spot())
        except CudaUnusable:
            raise
        except Exception as error:
            remedy = "Name another model with --config"
            remedy += " or --chat-model" if self._kind == "chat" else ""
            if self._settings.small_model:
                remedy += ", or start with --small"
            elif isinstance(error, ModelRefused):
                remedy += ", or set HF_TOKEN if this one is gated"
            raise LoadError(f"{str(error).rstrip('.')}. {remedy}.") from error

    def pull(self) -> str:
        """Fetch each model that may run here, even if the hub has refused it before. Returns their names."""
        settings = self._settings
        on_gpu = settings.requires_cuda or (settings.device == "auto" and hardware.gpu_count() > 0)
        wanted: list[tuple[str | None, Device]] = [] if settings.requires_cuda else [(settings.model, "cpu")]
        if on_gpu:  # which one runs depends on the memory that is free at start
            wanted += [(settings.model, "cuda"), (settings.cuda_model, "cuda")]
        for model, device in wanted:
            if model:
                try:
                    self._fetch(device, model)
                except ModelRefused as error:
                    if settings.small_model:  # so that a start, and `quintet doctor`, go on to that one
                        self._store.remember(REFUSALS, model, error.__str__)
                    raise
                self._store.forget(REFUSALS, model)
        if on_gpu:
            need_of(self._kind, settings, self._store)  # so that a start knows the sizes without the hub
        return " and ".join(dict.fromkeys(model for model, _ in wanted if model))

    def _load_on(self, spot: Spot) -> Loaded:
        device: Device = "cuda" if spot.gpus else "cpu"
        fetch = partial(self._fetch, device)
        model, files, notes = first_served(self._settings, self._store, fetch, large=spot.large)
        threads = self._settings.threads or hardware.usable_cores()
        plan = Plan(self._chosen(device, model), device, threads, self._store, spot.gpus)
        try:
            if device == "cuda":  # a missing library can abort the process, and only at the first inference
                call_in_child(f"{__name__}:try_on_gpu", self._kind, files, plan)
            engine = _start(self._kind, files, plan)
        except Exception as error:
            if device == "cpu":
                if isinstance(error, ImportError | MemoryError):
                    raise
                cause = " ".join(str(error).split()).rstrip(".")
                raise LoadError(
                    f"{model} did not load: {cause}. If its files are damaged, get them again"
                ) from error
            if self._settings.requires_cuda:
                raise CudaUnusable.because(self._settings.device, f"a trial run failed: {error}") from None
            return self._load_on(Spot(notes=(f"runs on the CPU because CUDA failed: {error}",)))
        return engine, Description(
            model=model,
            device=engine.device or device,
            languages=engine.languages,
            capabilities=engine.capabilities,
            notes=notes + spot.notes + engine.notes,
        )

    def _fetch(self, device: Device, model: str) -> object:
        return import_alone(f"engines.{self._kind}.load").fetch(self._chosen(device, model), self._store)

    def _chosen(self, device: Device, model: str) -> ServiceSettings:
        return self._settings.model_copy(update={"model": model, "device": device})


def try_on_gpu(kind: Kind, files: object, plan: Plan[ServiceSettings]) -> None:
    os.environ["GGML_NO_BACKTRACE"] = "1"  # so that llama.cpp's last words are the cause
    cuda.preload_libraries()
    _start(kind, files, plan).close()


def _start(kind: Kind, files: object, plan: Plan[ServiceSettings]) -> Engine[Any, Any, Any]:
    engine: Engine[Any, Any, Any] = import_alone(f"engines.{kind}.load").load(files, plan)
    engine.warm_up()
    return engine
