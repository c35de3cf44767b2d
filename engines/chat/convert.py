"""Converts a SmolLM-style checkpoint to a Q8_0 GGUF file. Larger models are published as GGUF already."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from safetensors import safe_open

Q8_0 = gguf.GGMLQuantizationType.Q8_0


def to_gguf(checkpoint: Path, output: Path) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    splitters = [step["type"] for step in (tokenizer["pre_tokenizer"] or {}).get("pretokenizers", ())]
    if config["model_type"] != "llama" or config.get("rope_scaling") or splitters != ["Digits", "ByteLevel"]:
        raise ValueError("only SmolLM checkpoints are converted here; name a GGUF file or repository instead")

    writer = gguf.GGUFWriter(output / "model.gguf", "llama")
    _add_shape(writer, config)
    _add_vocabulary(writer, tokenizer, config["vocab_size"])
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer)
    _add_tensors(writer, checkpoint, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])


def _add_vocabulary(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], size: int) -> None:
    texts = [f"[PAD{token}]" for token in range(size)]
    types = [gguf.TokenType.UNUSED] * size
    for text, token in tokenizer["model"]["vocab"].items():
        texts[token], types[token] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        texts[added["id"]] = added["content"]
        types[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(texts)
    writer.add_token_types(types)


def _add_tensors(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for file in sorted(checkpoint.glob("model*.safetensors")):
        with safe_open(file, framework="pt") as tensors:  # NumPy has no bfloat16
            for name in tensors.keys():  # noqa: SIM118
                weights = tensors.get_tensor(name).float().numpy()
                if heads := rotary_heads.get(name.split(".")[-2]):
                    # transformers rotates a head's two halves against each other; llama.cpp, neighbours.
                    weights = (
                        weights.reshape(heads, 2, -1, weights.shape[-1]).swapaxes(1, 2).reshape(weights.shape)
                    )
                target = names.get_name(name, try_suffixes=(".weight",))
                assert target, f"unknown tensor {name}"
                if weights.ndim == 1:
                    writer.add_tensor(target, weights)
                else:
                    writer.add_tensor(
                        target, gguf.quantize(np.ascontiguousarray(weights), Q8_0), raw_dtype=Q8_0
                    )
