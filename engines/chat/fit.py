"""How many layers go to the GPU, and how long a context there is room for. Arithmetic only."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from engines.errors import LoadError

MEBIBYTE = 2**20
WORKING_BYTES = 768 * MEBIBYTE  # compute buffers, and on a GPU the CUDA runtime's own pools
SHORTEST_CONTEXT = 512
# Layers leave the GPU only below this context, since each one that does slows every token.
DECENT_CONTEXT = 4096
CONTEXT_STEP = 256


@dataclass(frozen=True)
class Shape:
    weight_bytes: int
    layers: int
    bytes_per_token: int
    """Of KV cache, over all layers."""
    bytes_per_slot: int
    """Of recurrent state, over all layers."""
    trained_context: int

    @classmethod
    def read(cls, metadata: Callable[[str], str | None], weight_bytes: int) -> "Shape":
        architecture = metadata("general.architecture")

        def number(key: str, default: int = 0) -> int:
            value = metadata(f"{architecture}.{key}") or ""
            return int(value) if value.isdigit() else default  # a per-layer list gets the larger default

        layers, heads = number("block_count", 1), number("attention.head_count", 1)
        key_size = number("attention.key_length", number("embedding_length") // max(heads, 1))
        per_layer = number("attention.head_count_kv", heads) * (
            key_size + number("attention.value_length", key_size)
        )
        attention_layers = -(-layers // number("full_attention_interval", 1))
        state = number("ssm.inner_size") * (number("ssm.state_size") + number("ssm.conv_kernel"))
        return cls(
            weight_bytes,
            layers,
            2 * per_layer * attention_layers,
            4 * state * layers,
            number("context_length", 2048),
        )


@dataclass(frozen=True)
class Fit:
    context: int
    gpu_layers: int
    """One more than the model has means the output layer too."""


def fit(shape: Shape, context: int, slots: int, free_memory: int, free_on_gpus: Sequence[int]) -> Fit:
    context = min(context, shape.trained_context)
    fixed = shape.weight_bytes + slots * shape.bytes_per_slot
    if not free_on_gpus:
        # Mapped weights still load when memory is short, and the other engines may be loading too.
        room = max((free_memory - fixed - WORKING_BYTES) * 3 // 4, free_memory // 8)
        return Fit(_context_within(room, shape, context), gpu_layers=0)

    room = sum(map(room_for_layers, free_on_gpus))
    decent = min(context, DECENT_CONTEXT)
    if fixed + decent * shape.bytes_per_token <= room:
        return Fit(_context_within(room - fixed, shape, context), shape.layers + 1)
    gpu_layers = shape.layers * room // (fixed + decent * shape.bytes_per_token)
    if gpu_layers < 1:
        raise LoadError(f"the GPU has {sum(free_on_gpus) // MEBIBYTE} MiB free, too little for one layer")
    return Fit(decent, gpu_layers)


def room_for_layers(free_on_gpu: int) -> int:
    return max(0, free_on_gpu - WORKING_BYTES)


def _context_within(room: int, shape: Shape, wanted: int) -> int:
    affordable = room // max(shape.bytes_per_token, 1) // CONTEXT_STEP * CONTEXT_STEP
    if affordable < min(wanted, SHORTEST_CONTEXT):
        raise LoadError(f"there is not enough free memory for a context of {SHORTEST_CONTEXT} tokens")
    return min(wanted, affordable)
