"""Lays the detector's data out as arrays that load by mapping. Runs once, in a child process.

As the libraries ship it, the same data takes seconds to unpack and hundreds of megabytes to hold.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import wordfreq
from py3langid.langid import MODEL_FILE
from py3langid.modelio import load_model

from engines.translation.detector import LETTER_TABLES, word_key
from engines.translation.serbian import to_cyrillic

# The languages of a list, where its name does not say. Text with no spaces has no words to look up.
LIST_LANGUAGES = {"nb": ["no"], "fil": ["tl"], "sh": ["bs", "hr", "sr"], "ja": [], "zh": []}


def write(py3langid_folder: Path, output: Path) -> None:
    tables = dict(zip(LETTER_TABLES, load_model(py3langid_folder / MODEL_FILE), strict=True))
    labels = {label: index for index, label in enumerate(dict.fromkeys(tables["classes"]))}
    entries = ((word_key(word), labels[language], centibels) for word, language, centibels in _words())
    words = np.fromiter(entries, [("key", "u4"), ("language", "u1"), ("centibels", "u2")])
    words = words[words["key"].argsort(kind="stable")]
    tables.update(word_keys=words["key"], word_languages=words["language"], word_centibels=words["centibels"])
    tables["listed"] = np.unique(words["language"])
    for name, table in tables.items():
        np.save(output / name, table)


def _words() -> Iterator[tuple[str, str, int]]:
    """Each word, its language, and its rarity in centibels."""
    for name, file in sorted(wordfreq.available_languages("small").items()):
        for centibels, band in enumerate(wordfreq.read_cBpack(file)):
            for language in LIST_LANGUAGES.get(name, [name]):
                cyrillic = [to_cyrillic(word) for word in band] if language == "sr" else []
                for word in {*band, *cyrillic}:
                    yield word, language, centibels
