"""The model files. Contenders read the very files that Quintet reads wherever they know the format."""

import json
import shutil
import sys
from pathlib import Path

from engines.chat.files import fetch_gguf
from engines.settings import ServiceSettings
from engines.speech import load as speech
from engines.translation import load as translation
from scripts.benchmark import llama_source, random_nllb, random_qwen
from scripts.benchmark.cache import made_once
from scripts.bootstrap.commands import run
from scripts.quality import ocr_nets
from server.config import DEFAULT_ADDRESS, load_config, model_store

STORE = model_store()
DEFAULT, SMALL = load_config(), load_config(small=True)
MINILM_ONNX = "Xenova/all-MiniLM-L6-v2"


def small_chat() -> Path:
    return fetch_gguf(SMALL.chat[DEFAULT_ADDRESS].model, STORE)


def small_chat_with_tools() -> Path:
    """The small model's own template has no tools, and the peers can call none without."""
    editor = (sys.executable, "-m", "gguf.scripts.gguf_new_metadata", "--chat-template-file")
    template = llama_source.template("Qwen-Qwen2.5-7B-Instruct")
    return made_once("small-with-tools.gguf", lambda path: run(*editor, template, small_chat(), path))


def large_chat() -> Path:
    return made_once("qwen3-4b-shape-Q4_K_M.gguf", random_qwen.write)


def minilm() -> Path:
    source = STORE.find(DEFAULT.embeddings.model)
    return STORE.fetch(source, [*source.matching("*.json", "*.txt", "1_Pooling/*"), *source.weights()])


def minilm_gguf() -> Path:
    converter = (sys.executable, llama_source.folder() / "convert_hf_to_gguf.py", "--outtype", "f16")
    return made_once("minilm-f16.gguf", lambda path: run(*converter, "--outfile", path, minilm()))


def minilm_onnx() -> Path:
    def lay_out(folder: Path) -> None:
        net = "onnx/model.onnx"
        shutil.copytree(minilm(), folder, ignore=shutil.ignore_patterns("*.safetensors"))
        shutil.copyfile(STORE.fetch(STORE.find(MINILM_ONNX), [net]) / net, folder / "model.onnx")
        window = json.loads((folder / "sentence_bert_config.json").read_text())["max_seq_length"]
        settings = folder / "tokenizer_config.json"
        settings.write_text(json.dumps(json.loads(settings.read_text()) | {"model_max_length": window}))

    return made_once("minilm-onnx", lay_out)


def whisper(settings: ServiceSettings = DEFAULT.speech) -> Path:
    return speech.fetch(settings, STORE)


def ocr() -> dict[str, Path]:
    folder = made_once("ocr-nets", ocr_nets.lay_out)
    return {"model": next(folder.glob("*_rec")), "detector": next(folder.glob("*_det"))}


def small_translation() -> Path:
    return translation.fetch(SMALL.translation, STORE).model


def large_translation() -> Path:
    def write(folder: Path) -> None:
        source = STORE.find(SMALL.translation.model)
        random_nllb.write(folder, STORE.fetch(source, ["spiece.model"]) / "spiece.model")

    return made_once("nllb-600m-shape-int8", write)
