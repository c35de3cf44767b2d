"""Makes ggml faster on an x86 CPU: where the weights lie in memory, and which kernel multiplies them.

llama.cpp's C API has no say in either. So this module, alone, relies on three of its C++ functions and on the
layout of `ggml_tensor`: check those when it is upgraded. No other platform, and no GPU, calls any of it.
"""

import ctypes
import platform
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from functools import cache
from typing import Any

import llama_cpp
from llama_cpp._ggml import libggml
from llama_cpp.llama_cpp import _lib as libllama

APPLIES = (platform.system(), platform.machine()) == ("Linux", "x86_64")
HUGE_PAGE, MADV_COLLAPSE = 2**21, 25
FEW_TOKENS = range(2, 9)
TILED_TYPES = (llama_cpp.GGML_TYPE_Q2_K, llama_cpp.GGML_TYPE_Q4_K)
FEWEST_TILED_TOKENS = 24


class Tensor(ctypes.Structure):
    _fields_ = (
        ("type", c_int),
        ("buffer", c_void_p),
        ("shape", ctypes.c_byte * 64),
        ("operation", ctypes.c_byte * 72),
        ("sources", c_void_p * 10),
        ("view", c_void_p * 2),
        ("data", c_void_p),
        ("name", ctypes.c_char * 64),
        ("extra", c_void_p),
    )


def _native(library: ctypes.CDLL, name: str, returns: Any, *takes: Any) -> Callable[..., Any]:
    """Looked up at its first call."""
    function = cache(lambda: ctypes.CFUNCTYPE(returns, *takes)((name, library)))
    return lambda *arguments: function()(*arguments)


_graph = _native(libllama, "_Z19llama_graph_reserveP13llama_contextjjj", c_void_p, c_void_p, *[c_uint32] * 3)
_weight = _native(libllama, "_ZNK11llama_model10get_tensorEPKc", POINTER(Tensor), c_void_p, c_char_p)
_scheduler = _native(libllama, "_ZNK13llama_context9get_schedEv", c_void_p, c_void_p)
_backend_count = _native(libggml, "ggml_backend_sched_get_n_backends", c_int, c_void_p)
_backend = _native(libggml, "ggml_backend_sched_get_backend", c_void_p, c_void_p, c_int)
_use_reference = _native(libggml, "ggml_backend_cpu_set_use_ref", None, c_void_p, c_bool)
_node_count = _native(libggml, "ggml_graph_n_nodes", c_int, c_void_p)
_node = _native(libggml, "ggml_graph_node", POINTER(Tensor), c_void_p, c_int)
_operation = _native(libggml, "ggml_op_desc", c_char_p, POINTER(Tensor))
_buffer_name = _native(libggml, "ggml_backend_buffer_name", c_char_p, c_void_p)
_buffer_start = _native(libggml, "ggml_backend_buffer_get_base", c_size_t, c_void_p)
_buffer_size = _native(libggml, "ggml_backend_buffer_get_size", c_size_t, c_void_p)
_advise = _native(ctypes.CDLL(None), "madvise", c_int, c_size_t, c_size_t, c_int)


class Q8Kernels:
    """ggml multiplies Q8_0 weights with a kernel made for long prompts as soon as a step has two tokens.

    For a few tokens its plain kernel, which it calls the reference, is faster.
    """

    def __init__(self, context: Any) -> None:
        scheduler = _scheduler(context)
        self._cpu = _backend(scheduler, _backend_count(scheduler) - 1)  # ggml requires the CPU to come last

    def suit(self, tokens: int) -> None:
        _use_reference(self._cpu, tokens in FEW_TOKENS)


class Layouts:
    """Matrices that exist twice. Repacked ones are faster for replies, and the file's own for prompts.

    The same context and KV cache serve both, since a tensor only points to its data.
    """

    def __init__(self, repacked: list[Tensor], plain_model: Any) -> None:
        self._pairs = [
            (tensor, Tensor.from_buffer_copy(_weight(plain_model, tensor.name).contents))
            for tensor in repacked
        ]
        self._plain = False

    def suit(self, tokens: int) -> None:
        if self._plain != (tokens >= FEWEST_TILED_TOKENS):
            self._plain = not self._plain
            for tensor, spare in self._pairs:
                tensor.buffer, spare.buffer = spare.buffer, tensor.buffer
                tensor.data, spare.data = spare.data, tensor.data
                tensor.extra, spare.extra = spare.extra, tensor.extra


def matrices(model: Any, context: Any) -> list[Tensor]:
    """The weights that every token is multiplied with."""
    graph = _graph(context, 1, 1, 1)
    nodes = (_node(graph, index).contents for index in range(_node_count(graph)))
    factors = {node.sources[0] for node in nodes if _operation(node) == b"MUL_MAT"}
    return [tensor for tensor in map(Tensor.from_address, factors) if _weight(model, tensor.name)]


def tileable(weights: list[Tensor]) -> list[Tensor]:
    """Those that repacking keeps from ggml's tiled kernel, on a CPU where that is known to be faster."""
    repacked = (tensor for tensor in weights if _buffer_name(tensor.buffer) == b"CPU_REPACK")
    return [
        tensor for tensor in repacked if tensor.type in TILED_TYPES and libggml.ggml_cpu_has_avx512_vnni()
    ]


def move_to_huge_pages(weights: list[Tensor]) -> None:
    """Each token walks through all the weights, and on small pages address translation slows that.

    It is advice, which a kernel before 6.1, or one without free huge pages, declines.
    """
    for buffer in {tensor.buffer for tensor in weights}:
        margin = -_buffer_start(buffer) % HUGE_PAGE
        _advise(_buffer_start(buffer) + margin, max(0, _buffer_size(buffer) - margin), MADV_COLLAPSE)
