"""Which of the store's folders a configuration uses. Nothing is downloaded to find that out."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from engines import hardware
from engines.errors import LoadError
from engines.loading import Loader
from engines.settings import Device, Kind, ServiceSettings
from engines.store import Source, Store
from engines.store.survey import Survey
from server.config import Config


@dataclass(frozen=True)
class Holding:
    service: str
    model: str
    device: Device
    stands_in: bool
    """It runs only if the hub refuses the first choice."""
    fault: str | None
    sources: list[Source]
    paths: list[Path]


def holdings(config: Config, store: Store) -> Iterator[Holding]:
    """One for each model that a service may come to run, on each device that it may come to use."""
    for name, kind, settings in config.services():
        for device in _devices(settings):
            first_choices = (settings.cuda_model if device == "cuda" else None, settings.model)
            for model in filter(None, dict.fromkeys((*first_choices, settings.small_model))):
                survey = Survey(store.folder)
                fault = _fault(kind, settings, model, device, survey)
                yield Holding(
                    name, model, device, model not in first_choices, fault, survey.sources, survey.paths
                )


def _devices(settings: ServiceSettings) -> tuple[Device, ...]:
    if not settings.enabled:
        return ()
    if settings.requires_cuda:
        return ("cuda",)
    return ("cuda", "cpu") if settings.device == "auto" and hardware.gpu_count() else ("cpu",)


def _fault(kind: Kind, settings: ServiceSettings, model: str, device: Device, survey: Survey) -> str | None:
    alone = settings.model_copy(
        update={"model": model, "cuda_model": None, "small_model": None, "device": device}
    )
    try:
        Loader(kind, alone, survey).pull()
    except LoadError as error:
        return str(error)
    return None
