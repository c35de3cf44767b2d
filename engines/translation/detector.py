"""Which language a text is in.

Three kinds of evidence are added up. Letter sequences (py3langid) settle a sentence. Whole words
(wordfreq) settle a phrase too short for that. What is still in doubt goes to the likelier language.
"""

import math
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import regex
from numpy.typing import NDArray
from py3langid.langid import LanguageIdentifier

from engines.translation.languages import usual_tag

LETTER_TABLES = ("weights", "priors", "classes", "moves", "rows", "features")
WORD = regex.compile(r"[\p{L}\p{M}]+(?:'[\p{L}\p{M}]+)*")
HAN = regex.compile(r"\p{Han}")

DAMPING_BYTES = 8  # or the few letters of "Hi" would outweigh the priors
UNKNOWN_WORD_CENTIBELS = 650  # the lists end at 600
UNLISTED_PENALTY = 3.0
UNREADABLE_PENALTY = 2.0
CONTEXT_BONUS = 4.0
# Languages that a short text is more likely to be in than their look-alikes.
PRIORS = dict.fromkeys(["ar", "de", "es", "fr", "hi", "id", "it", "ja", "nl", "pl", "pt", "tr", "zh"], 1.0)
PRIORS |= {"en": 3.5, "uk": 2.0, "ru": 2.0, "wuu": -2.0, "yue": -2.0}


def word_key(word: str) -> int:
    return zlib.crc32(word.encode())


class Detector:
    def __init__(self, folder: Path, readable: Callable[[str], bool]) -> None:
        tables = {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}
        weights, priors, classes, moves, rows, features = (tables[name] for name in LETTER_TABLES)
        self._letters = LanguageIdentifier(
            weights, priors, classes.tolist(), moves.data, features.data, tk_row=rows.data
        )
        self._labels: list[str] = self._letters.labels
        self._tags = [usual_tag(label) for label in self._labels]
        self._keys = tables["word_keys"]
        self._languages = tables["word_languages"]
        self._centibels = tables["word_centibels"]
        self._listed = np.isin(np.arange(len(self._tags)), tables["listed"])
        self._priors = np.array(
            [PRIORS.get(tag, 0) - UNREADABLE_PENALTY * (not readable(tag)) for tag in self._tags]
        )
        self._priors[self._labels.index("zxx")] = -np.inf  # "not a language"

    def detect(self, text: str, context: str | None = None) -> str:
        """The text's tag. `context` is the language around it, which only clear evidence overrules."""
        text = regex.sub(r"\p{Co}", "", unicodedata.normalize("NFKC", text)).lower()
        scores = self._priors + self._by_letters(text) + self._by_words(text)
        if context:
            scores[self._index(context)] += CONTEXT_BONUS
        return _with_script(self._tags[scores.argmax()], text, context)

    def knows(self, word: str, tag: str) -> bool:
        """Whether the word is in the list of a language that `detect` gave."""
        [found] = self._look_up([word])
        return self._index(tag) in self._languages[found]

    def _index(self, tag: str) -> int:
        return self._tags.index(tag.partition("-")[0])

    def _look_up(self, words: list[str]) -> Iterator[slice]:
        keys = np.array([word_key(word.casefold()) for word in words], np.uint32)
        return map(slice, self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right"))

    def _by_letters(self, text: str) -> NDArray[np.float64]:
        # Both kinds of evidence are divided by the root of the length, since neighbours are not independent.
        ranked = dict(self._letters.rank(f" {text} "))
        scores = np.array([ranked[label] for label in self._labels])
        return np.asarray((scores - scores.max()) / math.sqrt(len(text.encode()) + DAMPING_BYTES))

    def _by_words(self, text: str) -> NDArray[np.float64]:
        words = WORD.findall(text)
        scores = np.zeros(len(self._tags))
        for found in self._look_up(words):
            scores[self._languages[found]] += UNKNOWN_WORD_CENTIBELS - self._centibels[found]
        scores *= math.log(10) / 100
        # A language with no word list may have all these words too. The penalty fades as the text grows.
        best = scores.max()
        scores[~self._listed] = max(0, best - UNLISTED_PENALTY)
        return np.asarray((scores - best) / math.sqrt(len(words) or 1))


def _with_script(tag: str, text: str, context: str | None) -> str:
    if tag == "sr" and not regex.search(r"\p{Cyrillic}", text):
        return "sr-Latn"
    if tag == "zh":
        characters = "".join(HAN.findall(text))
        traditional, simplified = (len(characters.encode(code, "ignore")) for code in ("big5", "gb2312"))
        if traditional > simplified or (traditional == simplified and context == "zh-Hant"):
            return "zh-Hant"
    return tag
