"""`server` imports `engines`, never the reverse, and neither does more at import than it must."""

import ast
import subprocess
import sys
from pathlib import Path

import engines

INFERENCE = {
    "av",
    "ctranslate2",
    "cv2",
    "faster_whisper",
    "llama_cpp",
    "llguidance",
    "onnxruntime",
    "openvino",
}
INFERENCE |= {
    "paddleocr",
    "PIL",
    "sentence_transformers",
    "soundfile",
    "tesserocr",
    "tokenizers",
    "torch",
    "transformers",
}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_engines_know_nothing_of_the_server():
    files = list(Path(engines.__file__).parent.rglob("*.py"))
    packages = {name.partition(".")[0] for file in files for name in imported_by(file)}
    assert "llama_cpp" in packages
    assert not packages & {"server", "starlette", "uvicorn"}


def test_the_server_imports_no_inference_library():
    code = "import sys, server.cli; print(*sys.modules)"
    modules = set(
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.split()
    )
    assert "starlette" in modules
    assert not modules & INFERENCE
