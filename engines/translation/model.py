"""The one place that calls CTranslate2."""

from collections.abc import Sequence
from pathlib import Path

import ctranslate2

from engines.openmp import load_aside
from engines.settings import Device
from engines.translation.families import Prompt, recognise
from engines.translation.faults import longest_translation
from engines.translation.vocabulary import Vocabulary

END = "</s>"
BEAM_SIZE = 2
# The search stops once BEAM_SIZE * PATIENCE hypotheses have ended, even if the best one has not.
PATIENCE = 2
# Source tokens, counting padding. A batch is the longest that a new request waits, or a cancelled one runs.
BATCH_TOKENS = {"cpu": 512, "cuda": 4096}
REPETITION_PENALTY = 1.5


class Model:
    def __init__(self, folder: Path, device: Device, threads: int, gpu: int = 0) -> None:
        self.batch_tokens = BATCH_TOKENS[device]
        self.vocabulary = Vocabulary(folder)
        self.family = recognise(self.vocabulary.control_tokens)
        precision = compute_type(
            ctranslate2.get_supported_compute_types(device, gpu), self.family.fits_float16
        )
        self._translator = load_aside(
            lambda: ctranslate2.Translator(
                str(folder), device, device_index=gpu, compute_type=precision, intra_threads=threads
            )
        )

    def source_tokens(self, prompt: Prompt, tokens: Sequence[str]) -> list[str]:
        return [*prompt.source_tokens, *self.vocabulary.encode(prompt.instruction), *tokens, END]

    def translate(
        self, batch: Sequence[tuple[Prompt, Sequence[str]]], *, penalise: bool = False
    ) -> list[list[str]]:
        """A translation that did not end comes back longer than `longest_translation` allows."""
        results = self._translator.translate_batch(
            [self.source_tokens(prompt, tokens) for prompt, tokens in batch],
            [list(prompt.target_tokens) for prompt, _ in batch],
            beam_size=BEAM_SIZE,
            patience=PATIENCE,
            repetition_penalty=REPETITION_PENALTY if penalise else 1,
            disable_unk=True,
            max_input_length=0,
            max_decoding_length=max(longest_translation(tokens) for _, tokens in batch) + 2,
        )
        return [
            result.hypotheses[0][len(prompt.target_tokens) :]
            for result, (prompt, _) in zip(results, batch, strict=True)
        ]


def compute_type(supported: set[str], fits_float16: bool) -> str:
    choices = ("int8_float16", "int8_float32", "float16") if fits_float16 else ("int8_float32",)
    return next((choice for choice in choices if choice in supported), "float32")
