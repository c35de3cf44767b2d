"""The small backend. Tesseract only reads lines: on receipts, its own page analysis finds fewer words."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import SimpleQueue

import cv2
import langcodes
from tesserocr import PSM, RIL, LeptLogLevel, PyTessBaseAPI, iterate_level, set_leptonica_log_level

from engines.ocr.geometry import rescale
from engines.ocr.glyphs import check_glyphs
from engines.ocr.ink import black_on_white
from engines.ocr.lines import find_lines
from engines.ocr.reader import Checkpoint, Pixels, Quads, Reader, Reading
from engines.ocr.words import Word, blend, confidence, is_clear, proves_language

MOST_THREADS = 4  # each holds a copy of the models
MARGINS = (2, 2, 8, 8)
FIRST_LOOK = 0.85  # at full scale, Tesseract more often takes small letters for capitals
DOUBTFUL_WORD, DOUBTFUL_LINE = 0.85, 0.5
SETTINGS = {"debug_file": os.devnull, "tessedit_do_invert": "0", "user_defined_dpi": "300"}


class TesseractReader(Reader):
    """One model per language. Given several at once, Tesseract reads `of` as `ої` and `on` as `оп`."""

    legible = 0.3
    sure = 0.8

    def __init__(self, folder: Path, languages: Sequence[str], threads: int) -> None:
        set_leptonica_log_level(LeptLogLevel.NONE)
        self.languages = tuple(langcodes.standardize_tag(name[:3]) for name in languages)
        threads = min(threads, MOST_THREADS)
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="tesseract")
        self._idle: SimpleQueue[list[PyTessBaseAPI]] = SimpleQueue()
        for _ in range(threads):
            self._idle.put([PyTessBaseAPI(str(folder), name, variables=SETTINGS) for name in languages])

    def find_lines(self, page: Pixels, checkpoint: Checkpoint) -> Quads:
        return find_lines(page)[0]

    def read_lines(self, strips: Sequence[Pixels]) -> list[Reading]:
        views = [rescale(black_on_white(strip), FIRST_LOOK) for strip in strips]
        # The longest line says which language to expect of the rest.
        longest = max(views, key=lambda view: view.shape[1])
        samples = list(self._pool.map(partial(self._words, longest), range(len(self.languages))))
        ranking = sorted(range(len(samples)), key=lambda language: -confidence(samples[language]))

        def first_look(view: Pixels) -> dict[int, list[Word]]:
            versions = {}
            for language in ranking:
                versions[language] = samples[language] if view is longest else self._words(view, language)
                if is_clear(versions[language]):
                    break
            return versions

        lines = list(self._pool.map(first_look, views))
        proven = [
            language for language in ranking if any(proves_language(line.get(language, [])) for line in lines)
        ]

        def look(view: Pixels) -> list[Word]:
            return blend({language: self._words(view, language) for language in proven or ranking}, proven)

        def settle(strip: Pixels, versions: dict[int, list[Word]]) -> Reading:
            words = blend(versions, proven)
            if any(word.confidence < DOUBTFUL_WORD for word in words):
                words = max(words, look(black_on_white(strip)), key=confidence)
            if confidence(words) < DOUBTFUL_LINE:  # bold print may have been taken for the paper
                words = max(words, look(black_on_white(strip, other_ink=True)), key=confidence)
            return Reading(" ".join(word.text for word in words), confidence(words))

        return list(self._pool.map(settle, strips, lines))

    def close(self) -> None:
        self._pool.shutdown()

    def _words(self, strip: Pixels, language: int) -> list[Word]:
        models = self._idle.get()
        try:
            # The first mode finds the baseline, but may take a lone character for noise.
            model = models[language]
            return _recognise(model, strip, PSM.SINGLE_LINE) or _recognise(model, strip, PSM.RAW_LINE)
        finally:
            self._idle.put(models)


def _recognise(model: PyTessBaseAPI, strip: Pixels, mode: int) -> list[Word]:
    strip = cv2.copyMakeBorder(strip, *MARGINS, cv2.BORDER_CONSTANT, value=(255,))
    height, width = strip.shape
    model.SetPageSegMode(mode)
    model.SetImageBytes(strip.tobytes(), width, height, 1, width)
    if not model.GetUTF8Text().strip():
        return []
    words = []
    for word in iterate_level(model.GetIterator(), RIL.WORD):
        if not word.Empty(RIL.WORD) and (text := word.GetUTF8Text(RIL.WORD).strip()):
            left, _, right, _ = word.BoundingBox(RIL.WORD)
            words.append(
                Word(text, word.Confidence(RIL.WORD) / 100, left, right, word.WordIsFromDictionary())
            )
    return check_glyphs(words, strip)
