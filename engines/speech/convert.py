"""Turns a transformers checkpoint of Whisper into CTranslate2's format. Runs in a child process."""

from pathlib import Path

from ctranslate2.converters import TransformersConverter
from transformers import AutoTokenizer


def convert(checkpoint: Path, output: Path) -> None:
    # Whisper was released in float16, so nothing is lost; each device quantises as it loads.
    TransformersConverter(str(checkpoint)).convert(str(output), quantization="float16", force=True)
    # Many fine-tuned checkpoints have a vocabulary and merges, but no tokenizer.json.
    AutoTokenizer.from_pretrained(checkpoint).save_pretrained(output)
