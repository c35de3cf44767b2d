"""Fetches a translation model in either format, and starts it."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from py3langid.langid import MODEL_DIR, MODEL_FILE

from engines.errors import LoadError
from engines.loading import Plan
from engines.settings import ServiceSettings
from engines.store import Source, Store
from engines.translation.engine import TranslationEngine
from engines.translation.model import Model
from engines.translation.vocabulary import VOCABULARY_FILES


@dataclass(frozen=True)
class Files:
    model: Path
    detector: Path


def fetch(settings: ServiceSettings, store: Store) -> Files:
    source = store.find(settings.model)
    small_files = source.matching("*.json", "*.model", *VOCABULARY_FILES)
    if "model.bin" in source.files:
        model = store.fetch(source, [*small_files, "model.bin"])
    elif weights := source.weights():
        # The index of the weights' other format would send transformers after files that were not fetched.
        files = [file for file in small_files if not file.endswith(".index.json")] + weights
        model = store.convert(source, files, "engines.translation.convert:convert")
    else:
        raise LoadError(f"{source.name} is neither a transformers checkpoint nor a CTranslate2 model")
    return Files(model, fetch_detector(store))


def fetch_detector(store: Store) -> Path:
    packages = Source(
        "language-detector", f"{version('py3langid')}-{version('wordfreq')}", (MODEL_FILE,), MODEL_DIR
    )
    return store.convert(packages, packages.files, "engines.translation.detector_tables:write")


def load(files: Files, plan: Plan[ServiceSettings]) -> TranslationEngine:
    return TranslationEngine(Model(files.model, plan.device, plan.threads, plan.gpu), files.detector)
