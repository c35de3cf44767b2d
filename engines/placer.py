"""Shares this process's GPUs among its services, once, before any of them loads."""

import logging
import threading
from collections.abc import Iterable
from dataclasses import replace

from engines import cuda, hardware
from engines.cuda import CudaUnusable
from engines.errors import LoadError
from engines.needs import need_of
from engines.placement import Need, Spot, place
from engines.settings import Kind, ServiceSettings
from engines.store import Store

logger = logging.getLogger(__name__)

BY_GAIN_FROM_A_GPU: tuple[Kind, ...] = ("chat", "speech", "translation", "ocr", "embeddings")


class Placer:
    def __init__(self, services: Iterable[tuple[str, Kind, ServiceSettings]], store: Store) -> None:
        self._services = {
            name: (kind, settings)
            for name, kind, settings in sorted(services, key=lambda each: BY_GAIN_FROM_A_GPU.index(each[1]))
            if settings.enabled and settings.device != "cpu"
        }
        self._store = store
        self._lock = threading.Lock()
        self._outcomes: dict[str, Spot | Exception] | None = None

    def spot(self, name: str) -> Spot:
        """The first call decides for all, and may ask the hub for sizes. A reload gets the same spot."""
        with self._lock:
            if self._outcomes is None:
                self._outcomes = self._decide() if self._services else {}
        if isinstance(outcome := self._outcomes.get(name, Spot()), Exception):
            raise outcome
        return outcome

    def _decide(self) -> dict[str, Spot | Exception]:
        free = hardware.free_gpu_memory()
        if free:
            cuda.preload_libraries()  # before any engine's import can bring in another release of them
        needs: dict[str, Need] = {}
        outcomes: dict[str, Spot | Exception] = {}
        for name, (kind, settings) in self._services.items():
            try:
                _check_visible(settings, len(free))
                if free and (need := need_of(kind, settings, self._store)):
                    needs[name] = need
            except (LoadError, OSError) as error:  # one service's, which must not stop the others
                outcomes[name] = error
        for name, spot in place(free, needs).items():
            outcomes[name] = _explained(spot, needs[name], self._services[name][1])
            if spot.gpus and len(free) > 1:
                logger.info("%s is placed on cuda:%s", name, ",".join(map(str, spot.gpus)))
        return outcomes


def _check_visible(settings: ServiceSettings, count: int) -> None:
    if settings.requires_cuda and max(settings.named_gpus, default=0) >= count:
        visible = ", ".join(f"cuda:{gpu}" for gpu in range(count)) or "no GPU"
        raise CudaUnusable.because(settings.device, f"the driver shows {visible}")


def _explained(spot: Spot, need: Need, settings: ServiceSettings) -> Spot | CudaUnusable:
    if not spot.gpus:
        shortage = _shortage(need.usual)
        if need.required:
            return CudaUnusable.because(settings.device, f"it needs {shortage}")
        return replace(spot, notes=(f"runs on the CPU because it needs {shortage}",))
    if need.large is not None and not spot.large:
        cause = f"{settings.cuda_model} needs {_shortage(need.large)}"
        return replace(spot, notes=(f"runs its usual model because {cause}",))
    return spot


def _shortage(size: int) -> str:
    return f"about {size / 2**30:.1f} GiB of GPU memory, and too little is left"
