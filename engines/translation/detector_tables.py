"""Lays the detector's data out as arrays that load by mapping. Runs once, in a child process.

As the libraries ship it, the same data takes seconds to unpack and hundreds of megabytes to hold.
"""

from pathlib import Path

import numpy as np
import wordfreq
from py3langid.langid import MODEL_FILE
from py3langid.modelio import load_model

from engines.translation.detector import LETTER_TABLES, word_key

# wordfreq's name for a list, and the languages that it stands for. Text with no spaces has no words to look up.
LIST_LANGUAGES = {"nb": ["no"], "fil": ["tl"], "sh": ["bs", "hr", "sr"], "ja": [], "zh": []}


def write(py3langid_folder: Path, output: Path) -> None:
    tables = dict(zip(LETTER_TABLES, load_model(py3langid_folder / MODEL_FILE), strict=True))
    labels = list(dict.fromkeys(tables["classes"]))
    keys, languages, centibels = [], [], []
    for name, file in sorted(wordfreq.available_languages("small").items()):
        bands = wordfreq.read_cBpack(file)  # band n holds the words whose frequency is -n centibels
        list_keys = np.array([word_key(word) for band in bands for word in band], np.uint32)
        for language in LIST_LANGUAGES.get(name, [name]):
            keys.append(list_keys)
            languages.append(np.full(len(list_keys), labels.index(language), np.uint8))
            centibels.append(np.arange(len(bands), dtype=np.uint16).repeat([len(band) for band in bands]))
    order = np.concatenate(keys).argsort(kind="stable")
    for name, parts in (("word_keys", keys), ("word_languages", languages), ("word_centibels", centibels)):
        tables[name] = np.concatenate(parts)[order]
    tables["listed"] = [part[0] for part in languages]
    for name, table in tables.items():
        np.save(output / name, table)
