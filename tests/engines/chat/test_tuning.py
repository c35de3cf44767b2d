import ctypes

import llama_cpp
import numpy as np
import pytest
from llama_cpp._ggml import libggml

from engines.chat import llama, tuning
from engines.chat.files import fetch_gguf
from engines.chat.model import Feed
from tests.support import config_with, store

pytestmark = pytest.mark.skipif(not tuning.APPLIES, reason="only Linux on x86-64 is tuned")

TEXT = "The ferry leaves the harbour at nine, calls at two islands, and is back before the tide turns. " * 8
STEPS = (40, 1, 4, 32, 1, 12, 30)


@pytest.fixture(scope="module")
def q4_k(tmp_path_factory):
    path = tmp_path_factory.mktemp("tuning") / "model.gguf"
    parameters = llama_cpp.llama_model_quantize_default_params()
    parameters.ftype, parameters.allow_requantize = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_K_S, True
    small = fetch_gguf(config_with().chat["my/local"].model, store())
    assert llama_cpp.llama_model_quantize(bytes(small), bytes(path), ctypes.byref(parameters)) == 0
    return path


def logits(path, roomy):
    context = llama.Context(path, cells=256, slots=1, batch=64, gpu_layers=0, threads=1, roomy=roomy)
    tokens, rows, start = llama.ModelFile(path).tokenize(TEXT), [], 0
    for size in STEPS:
        rows += [row.copy() for row in context.decode([Feed(0, start, tokens[start : start + size], 1)])]
        start += size
    return np.array(rows)


def test_steps_that_switch_between_layouts_give_the_same_logits(q4_k, monkeypatch):
    switched, tileable = [], tuning.tileable
    monkeypatch.setattr(tuning, "tileable", lambda weights: switched.extend(tileable(weights)) or switched)
    tuned, plain = logits(q4_k, roomy=True), logits(q4_k, roomy=False)
    assert bool(switched) == bool(libggml.ggml_cpu_has_avx512_vnni())
    assert tuned.argmax(axis=1).tolist() == plain.argmax(axis=1).tolist()
    assert min(np.corrcoef(ours, theirs)[0, 1] for ours, theirs in zip(tuned, plain, strict=True)) > 0.99
