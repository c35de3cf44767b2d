"""The small backend. Tesseract reads the lines; its own page analysis loses isolated words and prices."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import cv2
import langcodes
import tesserocr
from tesserocr import PSM, PyTessBaseAPI

from engines.ocr.ink import black_on_white
from engines.ocr.lines import find_lines
from engines.ocr.reader import Pixels, Quads, Reader, Reading

MOST_THREADS = 4  # each holds a copy of the models
MARGIN = 8
SETTINGS = {"debug_file": "/dev/null", "tessedit_do_invert": "0", "user_defined_dpi": "300"}


class TesseractReader(Reader):
    legible = 0.3
    sure = 0.8

    def __init__(self, folder: Path, languages: Sequence[str], threads: int) -> None:
        tesserocr.set_leptonica_log_level(tesserocr.LeptLogLevel.NONE)
        self.languages = tuple(langcodes.standardize_tag(name[:3]) for name in languages)
        threads = min(threads, MOST_THREADS)
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="tesseract")
        self._idle: SimpleQueue[PyTessBaseAPI] = SimpleQueue()
        for _ in range(threads):
            self._idle.put(PyTessBaseAPI(str(folder), "+".join(languages), variables=SETTINGS))

    def find_lines(self, page: Pixels) -> Quads:
        return find_lines(page)[0]

    def read_lines(self, strips: Sequence[Pixels]) -> list[Reading]:
        return list(self._pool.map(self._read_line, strips))

    def close(self) -> None:
        self._pool.shutdown()

    def _read_line(self, strip: Pixels) -> Reading:
        api = self._idle.get()
        try:
            clean = black_on_white(strip)
            reading = _recognise(api, clean, PSM.SINGLE_LINE)
            if reading.confidence < self.sure:
                reading = max(reading, _recognise(api, clean, PSM.RAW_LINE), key=lambda r: r.confidence)
            return reading
        finally:
            self._idle.put(api)


def _recognise(api: PyTessBaseAPI, strip: Pixels, mode: int) -> Reading:
    strip = cv2.copyMakeBorder(strip, 2, 2, MARGIN, MARGIN, cv2.BORDER_CONSTANT, value=(255,))
    height, width = strip.shape
    api.SetPageSegMode(mode)
    api.SetImageBytes(strip.tobytes(), width, height, 1, width)
    words = api.GetUTF8Text().split()
    scores = api.AllWordConfidences()
    if not words:
        return Reading("", 0)
    return Reading(
        " ".join(words), sum(len(w) * s for w, s in zip(words, scores)) / 100 / sum(map(len, words))
    )
