from pathlib import Path

from engines.embeddings.compiled import CompiledEncoder
from engines.embeddings.engine import EmbeddingEngine
from engines.graph import fastest_precision
from engines.imports import import_alone
from engines.loading import Plan
from engines.settings import ServiceSettings
from engines.store import Source, Store

SETTINGS_AND_VOCABULARY = ("*.json", "*.txt", "*.model")
NUMBERED_MODULES = ("[0-9]*_*/*.json", "[0-9]*_*/*.txt", "[0-9]*_*/*.safetensors", "[0-9]*_*/*.bin")


def fetch(settings: ServiceSettings, store: Store) -> Source:
    source = store.find(settings.model)
    if settings.requires_cuda:
        _checkpoint(source, store)
    else:
        _exported(source, store)
    return source


def load(source: Source, plan: Plan[ServiceSettings]) -> EmbeddingEngine:
    if plan.device == "cuda":
        network = import_alone("engines.embeddings.network")
        return EmbeddingEngine(network.on_cuda(_checkpoint(source, plan.store), plan.gpu))
    precision = fastest_precision(plan.settings.bf16)
    return EmbeddingEngine(CompiledEncoder(_exported(source, plan.store), plan.threads, precision))


def _checkpoint(source: Source, store: Store) -> Path:
    return store.fetch(source, _files(source))


def _exported(source: Source, store: Store) -> Path:
    return store.convert(source, _files(source), "engines.embeddings.export:export")


def _files(source: Source) -> list[str]:
    return [*source.matching(*SETTINGS_AND_VOCABULARY, *NUMBERED_MODULES), *source.weights()]
