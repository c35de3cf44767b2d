"""`server` imports `engines`, never the reverse, and neither does more at import than it must."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import engines

INFERENCE = {"av", "ctranslate2", "cv2", "faster_whisper", "llama_cpp", "llguidance", "onnxruntime"}
INFERENCE |= {"paddleocr", "PIL", "sentence_transformers", "soundfile", "tesserocr", "tokenizers", "torch"}
INFERENCE |= {"openvino", "transformers"}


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


def modules_after(code):
    """The top-level modules that running `code` adds to a new interpreter."""
    report = "print(*sys.modules.keys() - before, file=sys.stderr)"
    script = f"import atexit, sys; before = set(sys.modules); atexit.register(lambda: {report}); {code}"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return {module.partition(".")[0] for module in result.stderr.split()}


def test_the_server_imports_no_inference_library():
    modules = modules_after("import server.commands.serve")
    assert "starlette" in modules
    assert not modules & INFERENCE


@pytest.mark.parametrize("flags", ["--help", "--version", "serve --help", "key add --help"])
def test_help_imports_only_the_standard_library(flags):
    modules = modules_after(f"sys.argv[1:] = {flags.split()}; import server.cli; server.cli.main()")
    assert modules - sys.stdlib_module_names == {"server"}
