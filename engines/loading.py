"""From a service's settings to a working engine: which device, which model, and what if either fails.

Each service has a module `engines.<service>.load` with two functions:

    fetch(settings, store) -> files       downloads and converts `settings.model`
    load(files, plan) -> Engine
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from engines import cuda, hardware
from engines.child import call_in_child
from engines.engine import Engine
from engines.errors import LoadError, ModelRefused
from engines.imports import import_alone
from engines.service import Description
from engines.settings import Device, ServiceSettings
from engines.store import Store

Kind = Literal["chat", "embeddings", "speech", "ocr", "translation"]
SettingsT = TypeVar("SettingsT", bound=ServiceSettings, covariant=True)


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
    def __init__(self, kind: Kind, settings: ServiceSettings, store: Store) -> None:
        self._kind = kind
        self._settings = settings
        self._store = store

    def load(
        self, before_gpu: Callable[[], None] = lambda: None
    ) -> tuple[Engine[Any, Any, Any], Description]:
        """`before_gpu` returns when it is this engine's turn to take GPU memory."""
        try:
            files, plan, notes = self._place(before_gpu)
            engine = start_engine(self._kind, files, plan)
        except Exception as error:
            remedy = "Name another model with --config" + (
                ", or start with --small" if self._settings.small_model else ""
            )
            raise LoadError(f"{str(error).rstrip('.')}. {remedy}.") from error
        return engine, Description(
            model=plan.settings.model,
            device=engine.device or plan.device,
            languages=engine.languages,
            capabilities=engine.capabilities,
            notes=notes + engine.notes,
        )

    def pull(self) -> str:
        """Fetch the first choice of model, even if the hub has refused it before. Returns its name."""
        device = self._device()
        model = self._first_choice(device)
        self._fetch(model, device)
        self._store.forget("refusals", model)
        return model

    def _place(self, before_gpu: Callable[[], None]) -> tuple[object, Plan[ServiceSettings], tuple[str, ...]]:
        device = self._device()
        files, plan, notes = self._plan(device)
        if device == "cuda":
            before_gpu()
            try:
                # A missing CUDA library aborts the process, and only at the first inference.
                call_in_child(f"{__name__}:start_engine", self._kind, files, plan)
            except LoadError as error:
                if self._settings.requires_cuda:
                    raise LoadError(f"CUDA failed: {error}") from None
                files, plan, notes = self._plan("cpu")
                notes = (*notes, f"runs on the CPU because CUDA failed: {error}")
        return files, plan, notes

    def _plan(self, device: Device) -> tuple[object, Plan[ServiceSettings], tuple[str, ...]]:
        model, small_model = self._first_choice(device), self._settings.small_model
        refusal = self._store.recall("refusals", model) if small_model else None
        notes: tuple[str, ...] = ()
        if not refusal:
            try:
                files = self._fetch(model, device)
            except ModelRefused as error:
                if not small_model:
                    raise
                refusal = self._store.remember("refusals", model, error.__str__)
        if refusal and small_model:
            model, files = small_model, self._fetch(small_model, device)
            notes = (f"runs its small model because {refusal}",)
        threads = self._settings.threads or hardware.usable_cores()
        free = hardware.free_gpu_memory() if device == "cuda" else {}
        gpus = {gpu: free[gpu] for gpu in self._settings.named_gpus or free}
        return files, Plan(self._with_model(model, device), device, threads, self._store, gpus), notes

    def _device(self) -> Device:
        if self._settings.device != "auto":
            return "cuda" if self._settings.requires_cuda else "cpu"
        return "cuda" if hardware.gpu_count() else "cpu"

    def _first_choice(self, device: Device) -> str:
        return (device == "cuda" and self._settings.cuda_model) or self._settings.model

    def _fetch(self, model: str, device: Device) -> object:
        return import_alone(f"engines.{self._kind}.load").fetch(self._with_model(model, device), self._store)

    def _with_model(self, model: str, device: Device) -> ServiceSettings:
        return self._settings.model_copy(update={"model": model, "device": device})


def start_engine(kind: Kind, files: object, plan: Plan[ServiceSettings]) -> Engine[Any, Any, Any]:
    if plan.device == "cuda":
        cuda.preload_libraries()
    engine: Engine[Any, Any, Any] = import_alone(f"engines.{kind}.load").load(files, plan)
    engine.warm_up()
    return engine
