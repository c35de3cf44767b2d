"""Turns a transformers checkpoint into a CTranslate2 model. Runs in a child process."""

import shutil
from pathlib import Path

from ctranslate2.converters import TransformersConverter

from engines.translation.vocabulary import find_tokenizer


def convert(checkpoint: Path, output: Path) -> None:
    TransformersConverter(str(checkpoint)).convert(str(output), quantization="int8", force=True)
    shutil.copy(find_tokenizer(checkpoint), output)
