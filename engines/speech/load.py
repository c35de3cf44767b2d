"""Fetches and loads a Whisper model."""

import json
import re
import struct
from collections import Counter
from pathlib import Path
from typing import Any, BinaryIO

from engines.errors import LoadError
from engines.loading import Plan
from engines.settings import ServiceSettings
from engines.speech.decoding import BEAM, GREEDY
from engines.speech.engine import SpeechEngine
from engines.speech.whisper import Whisper
from engines.store import Store

WINDOWS_PER_STEP = {"cpu": 4, "cuda": 8}
LAYERS_OF_SMALL = 12


def fetch(settings: ServiceSettings, store: Store) -> Path:
    source = store.find(settings.model)
    files = source.matching("*config.json", "tokenizer.json", "vocab*", "merges.txt", "*tokens*.json")
    if "model.bin" not in source.files:
        return store.convert(source, [*source.weights(), *files], "engines.speech.convert:convert", edition=2)
    if "tokenizer.json" not in files:  # faster-whisper would quietly download another model's
        raise LoadError(f"{source.name} has no tokenizer.json; convert it with --copy_files tokenizer.json")
    return store.fetch(source, ["model.bin", *files])


def load(folder: Path, plan: Plan[ServiceSettings]) -> SpeechEngine:
    layers = count_layers(folder / "model.bin")
    heads = json.loads((folder / "config.json").read_text()).get("alignment_heads")
    if not heads or max(layer for layer, _ in heads) >= layers["decoder"]:  # CTranslate2 does not check
        raise LoadError(f"alignment_heads in {folder / 'config.json'} should name layers of the decoder")
    return SpeechEngine(
        Whisper(folder, plan.device, plan.threads, plan.gpu, plan.settings.bf16),
        # Turbo and distil models have a cut-down decoder, which was trained to transcribe only.
        translates=layers["decoder"] >= layers["encoder"],
        # Tiny and base are unsure of most windows, so a greedy try would be wasted on them.
        first_search=GREEDY if layers["encoder"] >= LAYERS_OF_SMALL else BEAM,
        windows_per_step=WINDOWS_PER_STEP[plan.device],
    )


def count_layers(weights: Path) -> Counter[str]:
    """Of the encoder and the decoder. A converted model states them only in the names of its weights."""
    layers = set()
    with weights.open("rb") as file:
        _, name_size = _read(file, "IH")
        *_, count = _read(file, f"{name_size}sII")
        for _ in range(count):
            [name_size] = _read(file, "H")
            name, rank = _read(file, f"{name_size}sB")
            *_, size = _read(file, f"{rank}IBI")
            file.seek(size, 1)
            layers.update(re.findall(r"^(\w+)/layer_(\d+)/", name.decode()))
    return Counter(part for part, _ in layers)


def _read(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"={layout}", file.read(struct.calcsize(f"={layout}")))
