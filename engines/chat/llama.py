"""The only module that calls llama.cpp's C API."""

import ctypes
import logging
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import llama_cpp as c
import numpy as np
from llama_cpp._ggml import libggml
from llguidance import LLTokenizer
from llguidance.llamacpp import lltokenizer_from_vocab

from engines.chat import drafts, tuning
from engines.chat.model import Feed, Logits
from engines.errors import InferenceFailed, LoadError

logger = logging.getLogger(__name__)

GGML_LOG_ERROR = 4
NO_DEVICES: Mapping[str, int] = {}
PHYSICAL_BATCH = 512

# llama.cpp reports a failure's cause only to its log, which is one for the process.
_recent_errors: deque[str] = deque(maxlen=3)


@c.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: object) -> None:
    if level == GGML_LOG_ERROR:
        _recent_errors.append(text.decode(errors="replace").strip())
        last_words = text.startswith(b"CUDA error")  # the process is about to abort
        logger.log(logging.ERROR if last_words else logging.DEBUG, "%s", _recent_errors[-1])


c.llama_log_set(_log, ctypes.c_void_p())
c.llama_backend_init()


class ModelFile:
    """A GGUF file's metadata and vocabulary, without its weights. Safe on any thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._model = _load_model(path, vocab_only=True)
        _free_with(self, c.llama_model_free, self._model)
        self._vocab: Any = c.llama_model_get_vocab(self._model)
        self.token_count = c.llama_vocab_n_tokens(self._vocab)
        self.bos, self.eos = c.llama_vocab_bos(self._vocab), c.llama_vocab_eos(self._vocab)
        self.adds_bos = c.llama_vocab_get_add_bos(self._vocab)

    def metadata(self, key: str) -> str | None:
        buffer: Any = ctypes.create_string_buffer(256)
        found = c.llama_model_meta_val_str(self._model, key.encode(), buffer, len(buffer)) >= 0
        return buffer.value.decode(errors="replace") if found else None

    def chat_template(self, name: str | None = None) -> str | None:
        template = c.llama_model_chat_template(self._model, name.encode() if name else None)
        return template.decode() if template else None

    def added_tokens(self) -> Iterator[tuple[int, bool]]:
        """Tokens that are matched whole in text, each with whether it is a control token."""
        control = c.LLAMA_TOKEN_ATTR_CONTROL | c.LLAMA_TOKEN_ATTR_UNKNOWN
        for token in range(self.token_count):
            attributes = c.llama_vocab_get_attr(self._vocab, token)
            if attributes & (control | c.LLAMA_TOKEN_ATTR_USER_DEFINED):
                yield token, bool(attributes & control)

    def ends_turn(self, token: int) -> bool:
        return bool(c.llama_vocab_is_eog(self._vocab, token))

    def piece(self, token: int) -> bytes:
        size = -c.llama_token_to_piece(self._vocab, token, b"", 0, 0, True)
        buffer = ctypes.create_string_buffer(size)
        c.llama_token_to_piece(self._vocab, token, buffer, size, 0, True)
        return buffer.raw

    def tokenize(self, text: str) -> list[int]:
        """The spelling of a special token becomes that token."""
        utf8 = text.encode()
        room = 3 * len(utf8) + 3  # SentencePiece may spell a space as three bytes, and adds one in front
        tokens: Any = (c.llama_token * room)()
        return list(tokens[: c.llama_tokenize(self._vocab, utf8, len(utf8), tokens, room, False, True)])

    def grammar_tokenizer(self, end_tokens: list[int]) -> LLTokenizer:
        """Valid for as long as this object lives."""
        return lltokenizer_from_vocab(self._vocab, eos_token=end_tokens)


class Context:
    """Weights and one KV cache that all slots share. Implements `Model`."""

    def __init__(
        self,
        path: Path,
        *,
        cells: int,
        slots: int,
        batch: int,
        gpu_layers: int,
        threads: int,
        devices: Mapping[str, int] = NO_DEVICES,
        roomy: bool = False,
    ) -> None:
        """`gpu_layers` are shared among `devices`, such as "CUDA1", in proportion to the values.

        A `roomy` context on a CPU is faster, and keeps a copy of the weights beside the file's pages.
        """
        tunable = tuning.APPLIES and not gpu_layers
        load_mode = c.LLAMA_LOAD_MODE_NONE if tunable and roomy else c.LLAMA_LOAD_MODE_AUTO
        model = _load_model(path, devices, n_gpu_layers=gpu_layers, load_mode=load_mode)
        parameters = c.llama_context_default_params()
        parameters.n_ctx, parameters.n_seq_max, parameters.kv_unified = cells, slots, True
        parameters.n_batch, parameters.n_ubatch = batch, min(batch, PHYSICAL_BATCH)
        parameters.n_outputs_max = min(batch, max(slots, drafts.MOST_TOKENS))
        parameters.n_threads = parameters.n_threads_batch = threads
        parameters.offload_kqv = parameters.op_offload = gpu_layers > 0
        parameters.swa_full = parameters.no_perf = True
        context = c.llama_init_from_model(model, parameters)
        if not context:
            c.llama_model_free(model)
            raise LoadError(f"no room for a context of {cells} tokens ({_cause()})")
        self._context, self._batch = context, c.llama_batch_init(batch, 0, 1)
        _free_with(self, _free_context, self._batch, context, model)

        self.cells, self.slots, self.seconds = cells, slots, 0.0
        self.rewinds = not (c.llama_model_is_recurrent(model) or c.llama_model_is_hybrid(model))
        self._window = c.llama_model_n_swa(model)
        self._memory: Any = c.llama_get_memory(context)
        self._token_count = c.llama_vocab_n_tokens(c.llama_model_get_vocab(model))
        if not self._memory:
            raise LoadError(f"{path.name} is not a model that generates text")

        self._tunings: list[tuning.Q8Kernels | tuning.Layouts] = []
        if tunable and c.llama_model_ftype(model) == c.LLAMA_FTYPE_MOSTLY_Q8_0:
            self._tunings.append(tuning.Q8Kernels(context))
        if tunable and roomy:
            tuning.move_to_huge_pages(matrices := tuning.matrices(model, context))
            if repacked := tuning.tileable(matrices):
                plain_model = _load_model(path, use_extra_bufts=False)
                _free_with(self, c.llama_model_free, plain_model)
                self._tunings.append(tuning.Layouts(repacked, plain_model))

    def decode(self, feeds: Sequence[Feed]) -> list[Logits]:
        batch: Any = self._batch
        tokens, positions, slot_counts, slots, wanted = (
            batch.token,
            batch.pos,
            batch.n_seq_id,
            batch.seq_id,
            batch.logits,
        )
        row = 0
        for feed in feeds:
            for position, token in enumerate(feed.tokens, feed.position):
                tokens[row], positions[row], slot_counts[row], wanted[row] = token, position, 1, False
                slots[row][0] = feed.slot
                row += 1
            for output in range(row - feed.outputs, row):
                wanted[output] = True
        batch.n_tokens = row
        for each in self._tunings:
            each.suit(row)
        started = time.perf_counter()
        status = c.llama_decode(self._context, batch)
        c.llama_synchronize(self._context)  # a GPU is still at work otherwise
        self.seconds += time.perf_counter() - started
        if status:
            raise InferenceFailed(f"llama.cpp failed with status {status} ({_cause()})")
        if not (count := sum(feed.outputs for feed in feeds)):
            return []
        address = ctypes.addressof(c.llama_get_logits(self._context).contents)
        floats = (ctypes.c_float * (count * self._token_count)).from_address(address)
        return list(np.frombuffer(floats, np.float32).reshape(count, -1))

    def can_rewind(self, slot: int, length: int) -> bool:
        # A sliding window's cache drops what has left the window, and going back would need it again.
        oldest = c.llama_memory_seq_pos_min(self._memory, slot)
        return self.rewinds and oldest <= max(0, length - self._window if self._window else 0)

    def copy(self, source: int, target: int, length: int) -> None:
        c.llama_memory_seq_cp(self._memory, source, target, 0, length)

    def truncate(self, slot: int, length: int) -> None:
        if not c.llama_memory_seq_rm(self._memory, slot, length, -1):
            raise InferenceFailed("llama.cpp could not shorten a cached sequence")


def free_memory(device: str) -> int:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    libggml.ggml_backend_dev_memory(_device(device), ctypes.byref(free), ctypes.byref(total))
    return free.value


def _device(name: str) -> ctypes.c_void_p:
    libggml.ggml_backend_dev_by_name.restype = ctypes.c_void_p
    if device := libggml.ggml_backend_dev_by_name(name.encode()):
        return ctypes.c_void_p(device)
    raise LoadError(f"this build of llama-cpp-python cannot use {name}; scripts/serve builds one for CUDA")


def _load_model(path: Path, devices: Mapping[str, int] = NO_DEVICES, **options: int) -> Any:
    """`options` are fields of llama_model_params."""
    parameters = c.llama_model_default_params()
    for name, value in ({"n_gpu_layers": 0} | options).items():
        setattr(parameters, name, value)
    null_terminated = (ctypes.c_void_p * (len(devices) + 1))(*map(_device, devices))
    parameters.devices = ctypes.addressof(null_terminated)
    parameters.tensor_split = (ctypes.c_float * c.llama_max_devices())(*devices.values())
    _recent_errors.clear()
    if model := c.llama_model_load_from_file(bytes(path), parameters):
        return model
    raise LoadError(f"{path} cannot be loaded ({_cause()})")


def _cause() -> str:
    return _recent_errors[0].partition(": ")[2] if _recent_errors else "llama.cpp gave no cause"


def _free_context(batch: Any, context: Any, model: Any) -> None:
    c.llama_batch_free(batch)
    c.llama_free(context)
    c.llama_model_free(model)


def _free_with(owner: object, free: Callable[..., object], *handles: Any) -> None:
    weakref.finalize(owner, free, *handles).atexit = False  # at exit, a daemon thread may still use them
