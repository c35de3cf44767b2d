"""Picks the next token from logits."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from engines.chat.llama import ModelFile
from engines.chat.model import Logits
from engines.chat.types import Sampling
from engines.errors import UnusableOutput

FALLBACK = {"temperature": 0.8, "top_p": 0.95, "top_k": 0, "min_p": 0.0}
COLDEST = 1e-4  # below this temperature, sampling is greedy in all but name
NEGLIGIBLE = 1e-10  # relative to the likeliest token: even a whole vocabulary of these is never drawn


def recommended_sampling(file: ModelFile) -> dict[str, float]:
    """The values in the model file, where it has any."""
    stored = {
        name: file.metadata("general.sampling." + name.replace("temperature", "temp")) for name in FALLBACK
    }
    return FALLBACK | {name: float(value) for name, value in stored.items() if value}


def with_defaults(sampling: Sampling, defaults: dict[str, float]) -> Sampling:
    missing = {name: value for name, value in defaults.items() if getattr(sampling, name) is None}
    return replace(sampling, **missing)  # type: ignore[arg-type]


class Sampler:
    def __init__(self, sampling: Sampling, choice: int = 0, banned: Iterable[int] = ()) -> None:
        self._sampling = sampling
        self._random = np.random.default_rng(
            None if sampling.seed is None else [sampling.seed % 2**64, choice]
        )
        bias = {**sampling.logit_bias, **dict.fromkeys(banned, -np.inf)}
        self._biased, self._bias = np.array(list(bias), np.intp), np.array(list(bias.values()), np.float32)
        self._penalises = bool(
            sampling.presence_penalty or sampling.frequency_penalty or sampling.repetition_penalty != 1
        )
        self._counts: Counter[int] = Counter()

    def accept(self, token: int) -> None:
        if self._penalises:
            self._counts[token] += 1

    def pick(self, logits: Logits) -> int:
        """Overwrites `logits`."""
        if self._biased.size:
            logits[self._biased] += self._bias
        if self._counts:
            self._penalise(logits)
        best = int(logits.argmax())
        if not np.isfinite(logits[best]):
            raise UnusableOutput("the model gave no usable token")
        temperature = self._sampling.temperature or 0
        if temperature < COLDEST or self._sampling.top_k == 1:
            return best
        logits -= logits[best]
        # All later work is on the few tokens that have a chance, not on the vocabulary.
        floor = np.log(max(self._sampling.min_p or 0, NEGLIGIBLE)) * temperature
        candidates = np.flatnonzero(logits >= np.float32(floor))
        weights = np.exp(logits[candidates] / np.float32(temperature))
        kept = np.flatnonzero(weights >= self._least_weight(weights))
        cumulative = weights[kept].cumsum(dtype=np.float64)
        return int(candidates[kept[cumulative.searchsorted(self._random.random() * cumulative[-1])]])

    def _least_weight(self, weights: Logits) -> float:
        """The weight of the last token that top_k, and then top_p, lets in."""
        top_k, top_p = int(self._sampling.top_k or 0), self._sampling.top_p
        if 0 < top_k < len(weights):
            weights = np.partition(weights, -top_k)[-top_k:]
        if top_p is None or top_p >= 1:
            return float(weights.min())
        total = weights.sum()
        # Tokens below this cannot add up to the share that is cut, so they need no sorting.
        contenders = np.sort(weights[weights >= min(1, (1 - top_p) * total / len(weights))])[::-1]
        return float(contenders[min(contenders.cumsum().searchsorted(top_p * total), len(contenders) - 1)])

    def _penalise(self, logits: Logits) -> None:
        sampling = self._sampling
        tokens, counts = np.fromiter(self._counts, np.intp), np.fromiter(self._counts.values(), np.float32)
        values = logits[tokens]
        values = np.where(
            values > 0, values / sampling.repetition_penalty, values * sampling.repetition_penalty
        )
        logits[tokens] = values - sampling.presence_penalty - sampling.frequency_penalty * counts


def log_softmax(logits: Logits) -> Logits:
    shifted: Logits = logits - logits.max()
    shifted -= np.log(np.exp(shifted).sum())
    return shifted
