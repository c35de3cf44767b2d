"""Converts a transformers checkpoint of Whisper for CTranslate2 and OpenVINO. Runs in a child process."""

from pathlib import Path

import openvino
import torch
from ctranslate2.converters import TransformersConverter
from transformers import AutoTokenizer, WhisperModel

from engines.speech.whisper import ENCODER_GRAPH


def convert(checkpoint: Path, output: Path) -> None:
    # Whisper was released in float16, so nothing is lost; each device quantises as it loads.
    TransformersConverter(str(checkpoint)).convert(str(output), quantization="float16", force=True)
    # Many fine-tuned checkpoints have a vocabulary and merges, but no tokenizer.json.
    AutoTokenizer.from_pretrained(checkpoint).save_pretrained(output)
    _export_encoder(checkpoint, output / ENCODER_GRAPH)


def _export_encoder(checkpoint: Path, graph: Path) -> None:
    encoder = WhisperModel.from_pretrained(checkpoint, dtype=torch.float32).encoder
    window = torch.zeros(1, encoder.num_mel_bins, 2 * encoder.max_source_positions)
    # Without check_trace=False, the tracer would run the encoder twice more.
    with torch.no_grad():
        traced = torch.jit.trace(encoder, window, strict=False, check_trace=False)  # type: ignore[no-untyped-call]
    openvino.save_model(openvino.convert_model(traced, example_input=window, input=list(window.shape)), graph)
