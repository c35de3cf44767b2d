"""The model's four operations on a batch of windows: encode, detect the language, decode and align."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_compression_ratio, get_ctranslate2_storage, get_suppressed_tokens
from numpy.typing import NDArray

from engines.graph import Graph, fastest_precision
from engines.openmp import load_aside
from engines.settings import Device
from engines.speech.types import Scores, Word

Encoded = NDArray[np.floating]
"""The encoder's output for one window. It is kept in main memory, where batches can be regrouped."""

ENCODER_GRAPH = "encoder.xml"
PRECISION = {"cpu": "int8", "cuda": "float16"}
MAX_TOKENS_PER_SECOND = 50  # scripts such as Burmese take three tokens a letter


@dataclass(frozen=True)
class Task:
    spoken: str
    translate: bool = False

    @property
    def written(self) -> str:
        return "en" if self.translate else self.spoken


@dataclass(frozen=True)
class Search:
    beams: int = 1
    temperature: float = 0
    forbid_repeats: int = 0
    """No run of this many tokens may come twice."""


@dataclass(frozen=True)
class Reading:
    """One decoding of one window."""

    search: Search
    tokens: list[int]
    text: str
    scores: Scores
    cut_short: bool


class Whisper:
    def __init__(self, folder: Path, device: Device, threads: int, gpu: int = 0, bf16: bool = True) -> None:
        self._parts = load_aside(
            lambda: WhisperModel(
                str(folder), device, device_index=gpu, compute_type=PRECISION[device], cpu_threads=threads
            )
        )
        self._model = self._parts.model
        # In bf16 the encoder is both faster and more exact than CTranslate2's in int8.
        graph = folder / ENCODER_GRAPH
        compiled = device == "cpu" and graph.exists() and fastest_precision(bf16) == "bf16"
        self._encoder = Graph(graph, threads, "bf16") if compiled else None
        self._features = FeatureExtractor(self._model.n_mels)
        self._text = self._tokenizer(Task("en"))
        self._suppressed = get_suppressed_tokens(self._text, [-1])
        self.languages: tuple[str, ...] = tuple(
            code
            for code in self._parts.supported_languages
            if self._parts.hf_tokenizer.token_to_id(f"<|{code}|>")  # only large-v3 has Cantonese
        )

    def tokenize(self, text: str) -> list[int]:
        """In pieces, so that nothing in the text can spell a control token such as <|translate|>."""
        pieces = re.split(r"(?<=<)(?=\|)", f" {text.strip()}".rstrip())
        return [token for piece in pieces for token in self._text.encode(piece)]

    def prompt(self, task: Task, context: list[int]) -> list[int]:
        return list(self._parts.get_prompt(self._tokenizer(task), context, without_timestamps=True))

    def encode(self, sounds: Sequence[NDArray[np.float32]]) -> list[Encoded]:
        features = np.stack([self._spectrogram(sound) for sound in sounds])
        if self._encoder:
            return [self._encoder(window[None])[0][0] for window in features]
        return list(np.array(self._model.encode(get_ctranslate2_storage(features), to_cpu=True)))

    def guess_languages(self, encoded: Encoded) -> list[tuple[str, float]]:
        """Each language with its probability, likeliest first."""
        if not self._model.is_multilingual:
            return [("en", 1)]
        [guesses] = self._model.detect_language(_batch([encoded]))
        return [(token.strip("<|>"), probability) for token, probability in guesses]

    def decode(
        self, encoded: Sequence[Encoded], prompts: Sequence[list[int]], search: Search, seconds: float
    ) -> list[Reading]:
        """The prompts must be of one length. `seconds`, of the longest window, bounds a runaway reading."""
        room = min(self._parts.max_length - len(prompts[0]), math.ceil(MAX_TOKENS_PER_SECOND * seconds))
        results = self._model.generate(
            _batch(encoded),
            prompts,
            beam_size=search.beams,
            sampling_topk=0 if search.temperature else 1,
            sampling_temperature=search.temperature or 1,
            no_repeat_ngram_size=search.forbid_repeats,
            suppress_tokens=self._suppressed,
            # CTranslate2 writes at most half of this. Its usual 224 tokens are too few for many languages.
            max_length=room + max(room, len(prompts[0])),
            return_scores=True,
            return_no_speech_prob=True,
        )
        return [self._reading(result, search, room) for result in results]

    def align(self, encoded: Encoded, seconds: float, tokens: list[int], task: Task) -> list[Word]:
        """Words, parts of words and punctuation, with times from the start of the window."""
        if not tokens:
            return []
        tokenizer = self._tokenizer(task)
        tokenizer.language_code = task.written  # decides whether words end at spaces
        frames = int(seconds * self._parts.frames_per_second)
        [pieces] = self._parts.find_alignment(tokenizer, [tokens], _batch([encoded]), frames)
        return [
            Word(p["word"], float(p["start"]), float(p["end"]), float(p["probability"]), tuple(p["tokens"]))
            for p in pieces
        ]

    def _spectrogram(self, sound: NDArray[np.float32]) -> NDArray[np.float32]:
        """Filled to 30 seconds with silence, as in training. Zeros would mislead language detection."""
        mel = self._features(sound)[:, :-1]
        silence = mel.max() - 2  # the floor to which the extractor clips
        return np.pad(
            mel, ((0, 0), (0, self._features.nb_max_frames - mel.shape[1])), constant_values=silence
        )

    def _reading(self, result: Any, search: Search, room: int) -> Reading:
        [tokens], [score] = result.sequences_ids, result.scores
        text = self._text.decode(tokens).strip()
        avg_logprob = score * len(tokens) / (len(tokens) + 1)  # Whisper counts the end token too
        scores = Scores(search.temperature, avg_logprob, get_compression_ratio(text), result.no_speech_prob)
        text_tokens = [token for token in tokens if token < self._text.eot]
        return Reading(search, text_tokens, text, scores, cut_short=len(tokens) >= room)

    def _tokenizer(self, task: Task) -> Tokenizer:
        name = "translate" if task.translate else "transcribe"
        return Tokenizer(self._parts.hf_tokenizer, self._model.is_multilingual, name, task.spoken)


def _batch(encoded: Sequence[Encoded]) -> Any:
    return get_ctranslate2_storage(np.stack(encoded))
