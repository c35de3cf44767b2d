import pytest

from engines.chat import llama
from engines.chat.fit import WORKING_BYTES, Fit, Shape, fit
from engines.errors import LoadError
from tests.engines.chat.tiny_models import model_file

GIB = 2**30
QWEN3_4B = {
    "general.architecture": "qwen3",
    "qwen3.block_count": "36",
    "qwen3.context_length": "40960",
    "qwen3.embedding_length": "2560",
    "qwen3.attention.head_count": "32",
    "qwen3.attention.head_count_kv": "8",
    "qwen3.attention.key_length": "128",
    "qwen3.attention.value_length": "128",
}
SHAPE = Shape.read(QWEN3_4B.get, weight_bytes=2_500_000_000)


def test_reads_the_cost_of_a_token():
    assert SHAPE.bytes_per_token == 36 * 8 * 128 * 2 * 2  # keys and values, in 16 bits


def test_reads_a_hybrid_models_state():
    shape = Shape.read(llama.ModelFile(model_file("plain", "", "qwen35")).metadata, 0)
    assert shape.bytes_per_token == 2 * 32 * 2 * 2  # one of its two layers has attention
    assert shape.bytes_per_slot > 0


@pytest.mark.parametrize(
    ("free_gpu", "expected"),
    [(80, Fit(16384, 37)), (6, Fit(16384, 37)), (4, Fit(6656, 37)), (2.5, Fit(4096, 21)), (1, Fit(4096, 3))],
)
def test_shortens_the_context_first_and_then_moves_layers(free_gpu, expected):
    placed = fit(SHAPE, 16384, 20, 64 * GIB, [int(free_gpu * GIB)])
    assert placed == expected
    share = min(1, placed.gpu_layers / SHAPE.layers)
    assert (
        share * (SHAPE.weight_bytes + placed.context * SHAPE.bytes_per_token) + WORKING_BYTES
        <= free_gpu * GIB
    )


@pytest.mark.parametrize(("free", "context"), [(32, 16384), (5, 10240), (2, 1792)])
def test_fits_the_context_to_main_memory(free, context):
    assert fit(SHAPE, 16384, 20, free * GIB, []) == Fit(context, 0)


def test_keeps_within_the_trained_context():
    assert fit(SHAPE, 10**6, 20, 64 * GIB, []).context == 40960


@pytest.mark.parametrize(("free", "free_gpu"), [(GIB // 4, []), (64 * GIB, [GIB // 2])])
def test_says_when_nothing_fits(free, free_gpu):
    with pytest.raises(LoadError, match="free"):
        fit(SHAPE, 16384, 20, free, free_gpu)


def test_asks_ggml_for_a_devices_memory():
    assert llama.free_memory("CPU") > 2**28  # which every build has
    with pytest.raises(LoadError, match="cannot use CUDA99"):
        llama.free_memory("CUDA99")


def test_each_gpu_needs_its_own_working_memory():
    assert fit(SHAPE, 16384, 20, 64 * GIB, [2 * GIB, 2 * GIB]) == fit(
        SHAPE, 16384, 20, 64 * GIB, [4 * GIB - WORKING_BYTES]
    )
