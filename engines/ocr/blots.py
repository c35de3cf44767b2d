"""The connected blots of ink on a page, most of them letters, and the direction in which they run."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from engines.ocr.geometry import turn
from engines.ocr.ink import ink_mask
from engines.ocr.reader import Pixels

Boxes = NDArray[Any]
"""Left, top, right and bottom, in four rows."""

SMALLEST_LETTER = 5  # pixels
MOST_BLOTS = 100_000  # a broadsheet has 40,000 letters; the rest is grain
FEWEST_FOR_ANGLE = 8


class Blots:
    def __init__(self, page: Pixels) -> None:
        mask = ink_mask(page)
        labels, stats = _label(mask)
        if panels := _panels(stats):
            for panel in panels:
                mask[panel] = ink_mask(page[panel])
            labels, stats = _label(mask)
        kept = np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:MOST_BLOTS] + 1
        self.areas = stats[kept, cv2.CC_STAT_AREA]
        self._kept = kept
        self._count = len(stats)
        outline = cv2.findNonZero(mask - cv2.erode(mask, np.ones((3, 3), np.uint8), borderValue=(0,)))
        self._points = np.empty((0, 2), np.int32) if outline is None else outline[:, 0]
        self._labels = labels[self._points[:, 1], self._points[:, 0]]

    def boxes(self, angle: float) -> Boxes:
        """Each blot's box, on a page that is turned so that `angle` is level."""
        ends = np.full((4, self._count), np.inf, np.float32)
        for axis, places in enumerate(turn(self._points, -angle).T):
            np.minimum.at(ends[axis], self._labels, places)
            np.minimum.at(ends[axis + 2], self._labels, -places)
        return np.concatenate([ends[:2], 1 - ends[2:]])[:, self._kept]

    def direction(self) -> float:
        """The angle of the lines, in radians. Which end they start from is not known."""
        boxes = self.boxes(0)
        sizes = np.maximum(*(boxes[2:] - boxes[:2]))
        size = typical(sizes)
        letters = (sizes > size / 2) & (sizes < size * 3)
        if letters.sum() < FEWEST_FOR_ANGLE:
            return 0.0
        centres = ((boxes[:2] + boxes[2:]) / 2).T[letters]
        angle = _sharpest_rows(centres[:: 1 + len(centres) // 3000], size)
        return angle + math.pi / 2 if _runs_downward(self.boxes(angle)[:, letters], size) else angle


def typical(sizes: NDArray[Any]) -> float:
    """The size of the common letter. Weighing by size keeps a crowd of specks from deciding it."""
    sizes = sizes[sizes >= SMALLEST_LETTER]
    if not sizes.size:
        return SMALLEST_LETTER
    weights = np.minimum(sizes, 4 * np.median(sizes))
    return float(np.quantile(sizes, 0.5, weights=weights, method="inverted_cdf"))


def _label(mask: Pixels) -> tuple[NDArray[Any], NDArray[Any]]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    return labels, stats


def _panels(stats: NDArray[Any]) -> list[tuple[slice, slice]]:
    """Buttons and table headings: solid blots, which are paper to the text on them."""
    _, _, width, height, area = stats[1:].T
    solid = (area > 0.65 * width * height) & (height > 3 * SMALLEST_LETTER) & (width > 1.5 * height)
    return [np.s_[y : y + height, x : x + width] for x, y, width, height, _ in stats[1:][solid]]


def _sharpest_rows(centres: NDArray[Any], size: float) -> float:
    """The angle within 45 degrees of level at which letters fall into rows, or into columns."""

    def sharpness(degrees: float) -> float:
        places = turn(centres, -math.radians(degrees)) * (8 / size)
        counts = (np.bincount((axis - axis.min()).astype(int)) for axis in places.T)
        return max(
            float((np.convolve(count, [-1, -1, -1, 0, 1, 2, 2, 1, 0, -1, -1, -1]) ** 2).sum())
            for count in counts
        )

    rough = max(np.arange(-45, 45, 0.5), key=sharpness)
    best = max(rough + np.arange(-0.4, 0.5, 0.1), key=sharpness)
    return math.radians(best) if sharpness(best) > 1.2 * sharpness(0) else 0.0


def _runs_downward(boxes: Boxes, size: float) -> bool:
    """Whether letters stand closer to those above and below them than to those beside them."""
    sample = boxes[:, :: 1 + boxes.shape[1] // 100, None]
    gaps = np.maximum(sample[:2] - boxes[2:, None], boxes[:2, None] - sample[2:])
    beside, above = (
        (gap > -size / 8) & (gap < size / 3) & (other < -size / 3) for gap, other in (gaps, gaps[::-1])
    )
    return bool(above.any(axis=1).sum() > 1.2 * beside.any(axis=1).sum() + 2)
