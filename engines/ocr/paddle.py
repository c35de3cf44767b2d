"""The default backend: paddleocr's detector and recogniser."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from paddlex.inference.models.text_detection.processors import DBPostProcess

from engines.loading import Plan
from engines.ocr.geometry import cut_out, heights, lengths, rescale
from engines.ocr.ink import bordered
from engines.ocr.lines import find_lines
from engines.ocr.nets import open_detector, open_recogniser
from engines.ocr.reader import Checkpoint, Pixels, Quads, Reader, Reading
from engines.settings import OcrSettings

# In the detector's pixels:
USUAL_PIXELS = 1280 * 960
SMALLEST_LINE = 14
TILE, OVERLAP = 1280, 64
STRIDE = 32  # the net takes multiples of this
BORDER = 16

MOST_STREAMS = 4  # each plans its own kernels for every width
TELLTALE_LETTERS = {"uk": "їєі", "en": "wqj"}


class PaddleReader(Reader):
    legible = 0.5
    sure = 0.97

    def __init__(self, detector: Path, recogniser: Path, plan: Plan[OcrSettings]) -> None:
        # A line is too small to share out among cores, and on a CPU padding costs more than batching saves.
        streams, self._batch = (1, 16) if plan.device == "cuda" else (min(plan.threads, MOST_STREAMS), 1)
        self._pool = ThreadPoolExecutor(streams, thread_name_prefix="paddleocr")
        self._detector = open_detector(detector, plan).paddlex_predictor
        self._recogniser = open_recogniser(recogniser, plan, streams)
        # The thresholds of paddleocr's own pipeline, without its cap on the number of lines.
        self._boxes = DBPostProcess(thresh=0.3, box_thresh=0.6, unclip_ratio=1.5, max_candidates=100_000)
        known = set(self._recogniser.paddlex_predictor.post_op.character)
        self.languages = tuple(code for code, letters in TELLTALE_LETTERS.items() if known >= set(letters))

    def find_lines(self, page: Pixels, checkpoint: Checkpoint) -> Quads:
        small = rescale(page, _detection_scale(page))
        # The border lets the net see text that touches the edge.
        below, beside = (BORDER + -side % STRIDE for side in small.shape)
        padded = bordered(small, BORDER, below, BORDER, beside)
        # Joining the tiles' maps, and not their boxes, leaves no line cut in two.
        likelihood = np.empty(padded.shape, np.float32)
        for rows, kept_rows in _tiles(padded.shape[0]):
            for columns, kept_columns in _tiles(padded.shape[1]):
                checkpoint()
                tile = self._text_likelihood(padded[rows, columns])
                likelihood[rows, columns][kept_rows, kept_columns] = tile[kept_rows, kept_columns]
        [quads], _ = self._boxes([likelihood[None, None]], [(*padded.shape, 1, 1)])
        stretch = np.divide(page.shape, small.shape)[::-1]
        quads = np.asarray((np.reshape(quads, (-1, 4, 2)) - BORDER) * stretch, np.float32)
        return np.asarray(quads[[_has_ink(page, quad) for quad in quads]])

    def read_lines(self, strips: Sequence[Pixels]) -> list[Reading]:
        # Longest first, so that the streams end together and a batch holds lines of like length.
        order = sorted(range(len(strips)), key=lambda index: -strips[index].shape[1])
        colour = [cv2.cvtColor(strips[index], cv2.COLOR_GRAY2BGR) for index in order]
        batches = [colour[start : start + self._batch] for start in range(0, len(colour), self._batch)]
        results = chain(*self._pool.map(partial(self._recogniser.predict, batch_size=self._batch), batches))
        readings = [Reading(result["rec_text"], result["rec_score"]) for result in results]
        return [readings[place] for place in np.argsort(order)]

    def close(self) -> None:
        self._pool.shutdown()

    def _text_likelihood(self, tile: Pixels) -> Any:
        batch = [cv2.cvtColor(tile, cv2.COLOR_GRAY2BGR)]
        for stage in ("Normalize", "ToCHW", "ToBatch"):
            batch = self._detector.pre_tfs[stage](imgs=batch)
        return self._detector.runner(x=batch)[0][0, 0]


def _has_ink(page: Pixels, quad: Quads) -> bool:
    """The detector takes the empty end of a title bar for a line."""
    centre = quad.mean(axis=0)
    return bool(np.ptp(cut_out(page, centre + 0.6 * (quad - centre))))


def _detection_scale(page: Pixels) -> float:
    """Shrink a large page, but not so far that its smallest print is lost."""
    scale = math.sqrt(USUAL_PIXELS / page.size)
    if scale >= 1:
        return 1
    quads, blots = find_lines(page)
    spacing = lengths(quads) / heights(quads) / blots
    print_like = (blots >= 4) & (spacing > 0.2) & (spacing < 2.5)
    return min(1, max(scale, SMALLEST_LINE / heights(quads[print_like]).min(initial=math.inf)))


def _tiles(length: int) -> Iterator[tuple[slice, slice]]:
    """Overlapping spans of equal length, and the part of each that overwrites those before it."""
    count = max(1, math.ceil((length - 2 * OVERLAP) / TILE))
    step = math.ceil((length - 2 * OVERLAP) / count / STRIDE) * STRIDE
    for index in range(count):
        yield slice(index * step, (index + 1) * step + 2 * OVERLAP), slice(OVERLAP if index else 0, None)
