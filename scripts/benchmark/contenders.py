"""Who runs, and how each is started. Peers keep their defaults unless these would hold them back."""

import json
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from engines.hardware import usable_cores
from engines.ocr import load as ocr
from engines.translation.model import BEAM_SIZE
from scripts.benchmark import llama_source, models
from scripts.benchmark.cache import FOLDER
from scripts.benchmark.results import QUINTET
from scripts.benchmark.server import HOST, KEY, Contender, Failure, Json, Launch
from server.config import DEFAULT_ADDRESS, SINGLE_SERVICES
from server.keys import KEY_VARIABLE

THREADS = usable_cores()  # Quintet's default
SLOTS, CONTEXT = models.DEFAULT.chat[DEFAULT_ADDRESS].slots, models.DEFAULT.chat[DEFAULT_ADDRESS].context
KEY_CONCURRENCY = 64

Model = Callable[[], Path]


def quintet(*flags: str, **services: Callable[[], Mapping[str, object]]) -> Contender:
    """With only the named services on, if any are named. Each comes with the files that it is to serve."""

    def launch(port: int) -> Launch:
        lines = []
        for kind in ("chat", *SINGLE_SERVICES) if services else ():
            lines.append(f'[chat."{DEFAULT_ADDRESS}"]' if kind == "chat" else f"[{kind}]")
            settings = services[kind]() if kind in services else {"enabled": False}
            lines += [f"{key} = {json.dumps(value, default=str)}" for key, value in settings.items()]
        config = _write(f"quintet-{'-'.join(services) or 'all'}.toml", *lines)
        command = (Path(sys.executable).with_name("quintet"), "serve", *flags, "--config", config)
        options = ("--port", port, "--key-concurrency", KEY_CONCURRENCY)
        return Launch((*command, *options), "/readyz", {KEY_VARIABLE: KEY})

    return Contender(QUINTET, launch)


def llama_server(model: Model, *flags: object, name: str = "llama-server") -> Contender:
    def launch(port: int) -> Launch:
        command = (llama_source.server(), "--model", model(), "--port", port, "--threads", THREADS)
        return Launch((*command, *flags), "/health")

    def reword(body: Json) -> Json:
        return body | {"tool_choice": "required"} if "tools" in body else body  # it ignores a named tool

    return Contender(name, launch, reword)


def ollama(model: Model) -> Contender:
    def launch(port: int) -> Launch:
        if not shutil.which("ollama"):
            raise Failure("is not on PATH")
        parameters = {"num_thread": THREADS, "num_ctx": CONTEXT // SLOTS, "repeat_penalty": 1}
        recipe = _write(
            "Modelfile", f"FROM {model()}", *(f"PARAMETER {k} {v}" for k, v in parameters.items())
        )
        environment = {
            "HOME": FOLDER / "ollama",
            "OLLAMA_MODELS": FOLDER / "ollama/models",
            "OLLAMA_HOST": f"{HOST}:{port}",
            "OLLAMA_NO_CLOUD": 1,
            "OLLAMA_KEEP_ALIVE": -1,
            "OLLAMA_NUM_PARALLEL": SLOTS,
        }
        return Launch(
            ("ollama", "serve"), "/", environment, ("ollama", "create", DEFAULT_ADDRESS, "-f", recipe)
        )

    return Contender("Ollama", launch)


def llama_cpp_server(model: Model) -> Contender:
    def launch(port: int) -> Launch:
        command = (
            sys.executable,
            "-m",
            "llama_cpp.server",
            "--model",
            model(),
            "--host",
            HOST,
            "--port",
            port,
        )
        threads = ("--n_threads", THREADS, "--n_threads_batch", THREADS)
        return Launch((*command, *threads, "--interrupt_requests", False, "--verbose", False), "/v1/models")

    def reword(body: Json) -> Json:
        if wanted := body.get("response_format"):
            return body | {
                "response_format": {"type": "json_object", "schema": wanted["json_schema"]["schema"]}
            }
        return body

    return Contender("llama_cpp.server", launch, reword)


def libraries(name: str, **loaders: Model) -> Contender:
    def launch(port: int) -> Launch:
        pairs = [word for loader, model in loaders.items() for word in (loader, model())]
        return Launch((sys.executable, "-m", "scripts.benchmark.libraries", port, THREADS, *pairs), "/health")

    return Contender(name, launch)


def _write(name: str, *lines: str) -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / name).write_text("\n".join(lines))
    return FOLDER / name


def _chat(model: Model) -> tuple[Contender, ...]:
    return (
        quintet(chat=lambda: {"model": model()}),
        llama_server(model),
        llama_server(model, "--spec-default", name="llama-server --spec-default"),
        ollama(model),
        llama_cpp_server(model),
    )


def _tesseract_languages() -> Path:
    files = ocr.fetch(models.SMALL.ocr, models.STORE)
    assert isinstance(files, ocr.TesseractFiles)
    return files.folder / "+".join(files.languages)


SMALL_CHAT = _chat(models.small_chat)
TOOL_CHAT = _chat(models.small_chat_with_tools)
LARGE_CHAT = (
    quintet(chat=lambda: {"model": models.large_chat()}),
    llama_server(models.large_chat, "--ctx-size", CONTEXT),
)
_embedders = (
    libraries("fastembed", fastembed=models.minilm_onnx),
    llama_server(models.minilm_gguf, "--embeddings"),
)
EMBEDDINGS = (
    quintet(embeddings=dict),
    *_embedders,
    libraries("sentence-transformers", sentence_transformers=models.minilm),
)
_speech = quintet(speech=lambda: {"model": models.whisper()})
SHORT_SPEECH = (_speech, libraries("faster-whisper", faster_whisper=models.whisper))
LONG_SPEECH = (_speech, libraries("faster-whisper, batched", faster_whisper_batched=models.whisper))
OCR = (quintet(ocr=models.ocr), libraries("paddleocr", paddleocr=lambda: models.ocr()["model"].parent))
F32_EMBEDDINGS = (quintet(embeddings=lambda: {"bf16": False}), *_embedders)
F32_SPEECH = (quintet(speech=lambda: {"model": models.whisper(), "bf16": False}), *SHORT_SPEECH[1:])
F32_OCR = (quintet(ocr=lambda: {**models.ocr(), "bf16": False}), *OCR[1:])
TRANSLATION = (
    quintet(translation=lambda: {"model": models.large_translation()}),
    replace(
        libraries("CTranslate2", ctranslate2=models.large_translation),
        reword=lambda body: body | {"beam_size": BEAM_SIZE},
    ),
)
_small = quintet("--small")
TOGETHER = (_small, replace(_small, name="Quintet, one service after another", one_at_a_time=True))
START = (
    _small,
    libraries(
        "stock libraries",
        llama_cpp=models.small_chat,
        sentence_transformers=models.minilm,
        faster_whisper=lambda: models.whisper(models.SMALL.speech),
        tesseract=_tesseract_languages,
        ctranslate2=models.small_translation,
    ),
)
