"""A GGUF file with Qwen3-4B's shape and Q4_K_M's tensor types. Random weights cost what trained ones do."""

import re
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from scripts.benchmark import llama_source

LAYERS, WIDTH, FEED_FORWARD, HEADS, KV_HEADS, HEAD = 36, 2560, 9728, 32, 8, 128
Q4_K, Q6_K = gguf.GGMLQuantizationType.Q4_K, gguf.GGMLQuantizationType.Q6_K
NORMS = {"attn_norm": WIDTH, "ffn_norm": WIDTH, "attn_q_norm": HEAD, "attn_k_norm": HEAD}
WORD = re.compile("Ġ[a-z]+")


def write(path: Path) -> None:
    writer = gguf.GGUFWriter(path, "qwen3")
    vocabulary = gguf.GGUFReader(llama_source.folder() / "models/ggml-vocab-qwen2.gguf").fields
    for key, field in vocabulary.items():
        if key.startswith("tokenizer.ggml"):
            writer.add_key_value(key, field.contents(), *field.types)
    writer.add_chat_template(llama_source.template("Qwen-Qwen3-0.6B").read_text())
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_M)
    writer.add_block_count(LAYERS)
    writer.add_context_length(40960)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(FEED_FORWARD)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_key_length(HEAD)
    writer.add_value_length(HEAD)
    writer.add_rope_freq_base(1e6)
    writer.add_layer_norm_rms_eps(1e-6)

    chance = np.random.default_rng(0)
    # These rows are the output layer too. With the rest faint, a reply is whole words and never ends.
    tokens = vocabulary["tokenizer.ggml.tokens"].contents()
    loudness = np.array([1 if WORD.fullmatch(token) else 0.1 for token in tokens])
    writer.add_tensor("token_embd.weight", random_rows(Q6_K, loudness, WIDTH, chance), raw_dtype=Q6_K)
    writer.add_tensor("output_norm.weight", np.ones(WIDTH, np.float32))
    for layer in range(LAYERS):
        for name, size in NORMS.items():
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(size, np.float32))
        for name, kind, rows, columns in _matrices(layer):
            weights = random_rows(kind, np.ones(rows), columns, chance)
            writer.add_tensor(f"blk.{layer}.{name}.weight", weights, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def random_rows(
    kind: gguf.GGMLQuantizationType, norms: NDArray[np.float64], columns: int, chance: np.random.Generator
) -> NDArray[np.uint8]:
    """Quantised rows of about the given norms, centred on zero: random bits under chosen scales."""
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = chance.integers(256, size=(len(norms), columns // weights, size), dtype=np.uint8)
    deviation = norms[:, None, None] / columns**0.5
    if kind == Q4_K:  # step * (0 to 15) - offset; then twelve bytes that pack sixteen factors of 1
        step = deviation / np.arange(16).std()
        blocks[..., :4] = (step * [1, 7.5]).astype(np.float16).view(np.uint8)
        blocks[..., 4:16] = [0x01] * 8 + [0x11] * 4
    else:  # step * (-32 to 31); before it, sixteen factors of 1 and -1
        blocks[..., -18:-2] = [0x01, 0xFF] * 8
        blocks[..., -2:] = (deviation / np.arange(64).std()).astype(np.float16).view(np.uint8)
    return blocks.reshape(len(norms), -1)


def _matrices(layer: int) -> Iterator[tuple[str, gguf.GGMLQuantizationType, int, int]]:
    """Q4_K_M gives two matrices more bits in the first and last eighth of the layers, and in every third."""
    more_bits = not LAYERS // 8 <= layer < 7 * LAYERS // 8 or (layer - LAYERS // 8) % 3 == 2
    finer = Q6_K if more_bits else Q4_K
    yield "attn_q", Q4_K, HEADS * HEAD, WIDTH
    yield "attn_k", Q4_K, KV_HEADS * HEAD, WIDTH
    yield "attn_v", finer, KV_HEADS * HEAD, WIDTH
    yield "attn_output", Q4_K, WIDTH, HEADS * HEAD
    yield "ffn_gate", Q4_K, FEED_FORWARD, WIDTH
    yield "ffn_up", Q4_K, FEED_FORWARD, WIDTH
    yield "ffn_down", finer, WIDTH, FEED_FORWARD
