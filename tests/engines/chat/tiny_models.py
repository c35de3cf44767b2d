"""GGUF files with real vocabularies and chat templates, and tiny random weights or none."""

import sys
import tempfile
from functools import cache
from pathlib import Path

import gguf
import numpy as np
import pytest

from engines.chat.dialect import Dialect
from engines.chat.llama import ModelFile

LLAMA_CPP_MODELS = Path(sys.prefix) / "share" / "llama.cpp-models"
FOLDER = tempfile.TemporaryDirectory(prefix="quintet-tiny-")
CONTROL, USER_DEFINED = gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED

QWEN_MARKUP = ("<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>", "<think>", "</think>")
MISTRAL_MARKUP = (
    "[INST]",
    "[/INST]",
    "[TOOL_CALLS]",
    "[ARGS]",
    "[CALL_ID]",
    "[THINK]",
    "[/THINK]",
    "[TOOL_RESULTS]",
)
# A vocabulary file, and the special tokens that later models of its family added.
VOCABULARIES = {
    "qwen": ("qwen2", dict.fromkeys(QWEN_MARKUP, USER_DEFINED)),
    "llama3": ("llama-bpe", dict.fromkeys(("<|python_tag|>", "<|eom_id|>"), CONTROL)),
    "mistral": ("llama-spm", dict.fromkeys(MISTRAL_MARKUP, CONTROL)),
    "plain": (
        "llama-spm",
        dict.fromkeys(("<|im_start|>", "<|im_end|>", "<start_of_turn>", "<end_of_turn>"), CONTROL),
    ),
}
WIDTH, HEADS, HEAD, LAYERS = 64, 2, 32, 2
WINDOW = 16


def llama_cpp_file(name):
    if not LLAMA_CPP_MODELS.is_dir():
        pytest.skip("llama.cpp's templates and vocabularies are not installed; scripts/test installs them")
    return LLAMA_CPP_MODELS / name


def template(name):
    return llama_cpp_file(f"templates/{name}.jinja").read_text()


@cache
def dialect(vocabulary, template_source):
    return Dialect(ModelFile(model_file(vocabulary, template_source)))


@cache
def model_file(vocabulary, template_source, architecture=None):
    """Without an architecture, the file has no weights."""
    path = Path(tempfile.mkdtemp(dir=FOLDER.name)) / f"{architecture or vocabulary}.gguf"
    writer = gguf.GGUFWriter(path, architecture or "llama")
    fields = _tokenizer_fields(vocabulary)
    for key, (value, types) in fields.items():
        writer.add_key_value(key, value, *types)
    if template_source:
        writer.add_chat_template(template_source)
    if architecture:
        _add_weights(writer, architecture, len(fields["tokenizer.ggml.tokens"][0]))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@cache
def _tokenizer_fields(vocabulary):
    name, added = VOCABULARIES[vocabulary]
    reader = gguf.GGUFReader(llama_cpp_file(f"ggml-vocab-{name}.gguf"))
    fields = {
        key: (field.contents(), field.types)
        for key, field in reader.fields.items()
        if "tokenizer.ggml" in key
    }
    fields["tokenizer.ggml.tokens"][0].extend(added)
    fields["tokenizer.ggml.token_type"][0].extend(map(int, added.values()))
    if "tokenizer.ggml.scores" in fields:
        fields["tokenizer.ggml.scores"][0].extend([0.0] * len(added))
    return fields


def _add_weights(writer, architecture, token_count):
    writer.add_block_count(LAYERS)
    writer.add_context_length(2048)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(HEADS)
    writer.add_key_length(HEAD)
    writer.add_value_length(HEAD)
    writer.add_layer_norm_rms_eps(1e-6)

    square, norm = (WIDTH, WIDTH), (WIDTH,)
    common = {"attn_norm": norm, "ffn_gate": square, "ffn_up": square, "ffn_down": square}
    attention = dict.fromkeys(("attn_q", "attn_k", "attn_v", "attn_output"), square)
    attention |= {"attn_q_norm": (HEAD,), "attn_k_norm": (HEAD,)}
    layers = [common | attention | {"ffn_norm": norm}] * LAYERS
    if architecture == "gemma3":  # a sliding-window layer, then a full one
        writer.add_sliding_window(WINDOW)
        writer.add_sliding_window_pattern(2)
        layers = [layer | {"post_attention_norm": norm, "post_ffw_norm": norm} for layer in layers]
    if architecture == "qwen35":  # a recurrent layer, then attention
        writer.add_full_attention_interval(2)
        writer.add_rope_dimension_sections([6, 5, 5, 0])
        writer.add_ssm_conv_kernel(4)
        writer.add_ssm_inner_size(WIDTH)
        writer.add_ssm_state_size(HEAD)
        writer.add_ssm_time_step_rank(HEADS)
        writer.add_ssm_group_count(HEADS)
        recurrent = {
            "attn_qkv": (3 * WIDTH, WIDTH),
            "attn_gate": square,
            "ssm_conv1d": (3 * WIDTH, 4),
            "ssm_out": square,
            "ssm_alpha": (HEADS, WIDTH),
            "ssm_beta": (HEADS, WIDTH),
            "ssm_norm": (HEAD,),
        }
        common |= {"post_attention_norm": norm}
        layers = [common | recurrent, common | attention | {"attn_q": (2 * WIDTH, WIDTH)}]
        writer.add_tensor("blk.0.ssm_a", np.full(HEADS, -0.02, np.float32))  # slow to forget
        writer.add_tensor("blk.0.ssm_dt.bias", np.zeros(HEADS, np.float32))

    shapes = {"token_embd": (token_count, WIDTH), "output": (token_count, WIDTH), "output_norm": norm}
    shapes |= {
        f"blk.{index}.{name}": shape for index, layer in enumerate(layers) for name, shape in layer.items()
    }
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        weights = (
            random.standard_normal(shape, np.float32) / shape[-1] ** 0.5 if len(shape) > 1 else np.ones(shape)
        )
        writer.add_tensor(f"{name}.weight", weights.astype(np.float32))
