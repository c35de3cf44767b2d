"""Chooses the backend. Neither is imported until it is needed: paddleocr alone takes seconds."""

import os
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory

from engines.errors import LoadError
from engines.imports import import_alone
from engines.loading import Plan
from engines.ocr.engine import OcrEngine
from engines.settings import OcrSettings
from engines.store import Store

TESSERACT = "tesseract:"
# Where Debian, Fedora, Arch and Homebrew keep Tesseract's language data.
TESSDATA = (
    "/usr/share/tesseract*/*/tessdata",
    "/usr/share/tesseract/tessdata",
    "/usr/share/tessdata",
    "/opt/homebrew/share/tessdata",
    "/usr/local/share/tessdata",
)
NET_FILES = ("inference.onnx", "inference.yml")


@dataclass(frozen=True)
class TesseractFiles:
    folder: Path
    languages: tuple[str, ...]


@dataclass(frozen=True)
class PaddleFiles:
    recogniser: Path
    detector: Path


def fetch(settings: OcrSettings, store: Store) -> TesseractFiles | PaddleFiles:
    if settings.model.startswith(TESSERACT):
        return _find_languages(tuple(settings.model.removeprefix(TESSERACT).split("+")))
    return PaddleFiles(_fetch_net(settings.model, store), _fetch_net(settings.detector, store))


def load(files: TesseractFiles | PaddleFiles, plan: Plan[OcrSettings]) -> OcrEngine:
    if isinstance(files, TesseractFiles):
        tesseract = import_alone("engines.ocr.tesseract")
        return OcrEngine(tesseract.TesseractReader(files.folder, files.languages, plan.threads), "cpu")
    with TemporaryDirectory() as unused:  # importing paddlex makes a cache folder, by default in the home
        os.environ["PADDLE_PDX_CACHE_HOME"] = unused
        paddle = import_alone("engines.ocr.paddle")
    return OcrEngine(paddle.PaddleReader(files.detector, files.recogniser, plan), plan.device)


def _find_languages(languages: tuple[str, ...]) -> TesseractFiles:
    if not all(languages):
        raise LoadError(f"name Tesseract's languages as in {TESSERACT}ukr+eng")
    chosen = os.environ.get("TESSDATA_PREFIX")
    folders = [chosen] if chosen else [found for pattern in TESSDATA for found in glob(pattern)]  # noqa: PTH207
    missing = list(languages)
    for folder in map(Path, folders):
        absent = [name for name in languages if not (folder / f"{name}.traineddata").is_file()]
        if not absent:
            return TesseractFiles(folder, languages)
        missing = min(missing, absent, key=len)
    packages = " ".join(f"tesseract-ocr-{name.replace('_', '-')}" for name in missing)
    raise LoadError(
        f"Tesseract has no data for {', '.join(missing)}{f' in {chosen}' if chosen else ''}. "
        f"Run `sudo apt-get install -y {packages}`, or set TESSDATA_PREFIX to a folder that holds it"
    )


def _fetch_net(model: str, store: Store) -> Path:
    source = store.find(model)
    if missing := [file for file in NET_FILES if file not in source.files]:
        raise LoadError(f"{model} is not a paddleocr model in ONNX form: it has no {' or '.join(missing)}")
    return store.fetch(source, NET_FILES)
