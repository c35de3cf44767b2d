"""The connected blots of ink on a page, most of them letters, and the direction in which they run."""

import math
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from engines.ocr.geometry import turn
from engines.ocr.ink import FAINTEST, ink_mask, square
from engines.ocr.reader import Pixels

Boxes = NDArray[Any]
"""Left, top, right and bottom, in four rows."""

SMALLEST_LETTER = 5  # pixels
MOST_BLOTS = 100_000  # a broadsheet has 40,000 letters; the rest is grain
FEWEST_FOR_ANGLE = 8
WORN_OUTLINE = 12  # pixels
SHORTEST_RULES = (8, 4)  # level and upright, in letter heights
ROW_PROFILE = (-1, -1, -1, 0, 1, 2, 2, 1, 0, -1, -1, -1)  # of letters' centres, in eighths of a letter


def find_blots(page: Pixels) -> tuple[Boxes, float]:
    """The blots that may be print, as they lie once the page is turned back by the angle of its lines."""
    mask = ink_mask(page)
    blots = _Blots(mask)
    if panels := blots.panels():
        for panel in panels:
            writing = _without_corners(ink_mask(page[panel]))
            if writing[2:-2, 2:-2].any():  # or it is only a bold dash
                mask[panel] = writing
        blots = _Blots(mask)
    angle = _direction(blots)
    boxes = blots.boxes(angle)
    size = typical(boxes[3] - boxes[1])
    if ((boxes[2:] - boxes[:2]).T / size > SHORTEST_RULES).any():
        blots = _Blots(mask & ~_rules(mask, angle, size))
        boxes = blots.boxes(angle)
    width, height = boxes[2:] - boxes[:2]
    frame = (height > 3 * size) & ((blots.areas < 0.15 * width * height) | (height > 12 * width))
    dash = (width > 4 * size) & (height < size / 2)
    speck = np.maximum(width, height) < min(size / 8, SMALLEST_LETTER)
    return boxes[:, ~(frame | dash | speck | blots.stains(page) | blots.dust())], angle


def typical(sizes: NDArray[Any]) -> float:
    """The size of the common letter. Weighing by size keeps a crowd of specks from deciding it."""
    sizes = sizes[sizes >= SMALLEST_LETTER]
    if not sizes.size:
        return SMALLEST_LETTER
    weights = np.minimum(sizes, 4 * np.median(sizes))
    return float(np.quantile(sizes, 0.5, weights=weights, method="inverted_cdf"))


class _Blots:
    def __init__(self, mask: Pixels) -> None:
        self._count, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
        self._kept = np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:MOST_BLOTS] + 1
        self._stats = stats[self._kept]
        self.areas = self._stats[:, cv2.CC_STAT_AREA]
        outline = cv2.findNonZero(mask - cv2.erode(mask, square(3), borderValue=(0,)))
        self._points: NDArray[Any] = np.empty((0, 2), np.int32) if outline is None else outline[:, 0]
        self._labels: NDArray[Any] = labels[tuple(self._points.T[::-1])]

    def boxes(self, angle: float) -> Boxes:
        ends = np.full((4, self._count), np.inf, np.float32)
        for axis, places in enumerate(turn(self._points, -angle).T):
            np.minimum.at(ends[axis], self._labels, places)
            np.minimum.at(ends[axis + 2], self._labels, -places)
        return np.concatenate([ends[:2], 1 - ends[2:]])[:, self._kept]

    def panels(self) -> list[tuple[slice, slice]]:
        """Buttons and table headings: solid blots, which are paper to the text on them."""
        _, _, width, height, area = self._stats.T
        solid = (area > 0.65 * width * height) & (height > 3 * SMALLEST_LETTER) & (width > 1.5 * height)
        return [np.s_[y : y + height, x : x + width] for x, y, width, height, _ in self._stats[solid]]

    def dust(self) -> NDArray[Any]:
        """Where most blots are dots, as on the scan of an empty sheet, those with no letter beside them."""
        left, top, width, height, area = self._stats.T
        dots = (area > 0.7 * width * height) & (width < 1.5 * height) & (height < 1.5 * width)
        if 2 * dots.sum() <= len(dots):
            return np.zeros(len(dots), bool)
        dust = dots | (np.maximum(width, height) <= 2.5 * np.median(height[dots]))  # two dots may touch
        shapes = shapely.box(left, top, left + width, top + height)
        letters = shapely.STRtree(shapes[~dust])
        dust[letters.query(shapes, "dwithin", 3 * height)[0]] = False
        return np.asarray(dust)

    def stains(self, page: Pixels) -> NDArray[Any]:
        """Which blots fade away on one side, as a shadow or the corner of a sheet does and no letter."""
        edge = cv2.morphologyEx(page, cv2.MORPH_GRADIENT, square(5))[tuple(self._points.T[::-1])]
        outline = np.bincount(self._labels, minlength=self._count).clip(min=1)
        usual = np.bincount(self._labels, edge, self._count) / outline
        faded = edge < (usual[self._labels] / 2).clip(min=FAINTEST)
        worn = (outline / 4).clip(max=WORN_OUTLINE + outline / 20)  # what a thermal printer leaves out
        return np.asarray(np.bincount(self._labels, faded, self._count) > worn)[self._kept]


def _without_corners(mask: Pixels) -> Pixels:
    """Where a panel is rounded, the page shows in its corners and passes for ink."""
    _, labels = cv2.connectedComponents(mask)
    return np.asarray(mask * ~np.isin(labels, labels[[0, 0, -1, -1], [0, -1, 0, -1]]))


def _direction(blots: _Blots) -> float:
    """The angle of the lines. Which end they start from is not known."""
    boxes = blots.boxes(0)
    sizes = np.sqrt((boxes[2:] - boxes[:2]).prod(axis=0))
    size = typical(sizes)
    letters = (sizes > size / 2) & (sizes < size * 3)
    if letters.sum() < FEWEST_FOR_ANGLE:
        return 0.0
    centres = ((boxes[:2] + boxes[2:]) / 2).T[letters]
    angle = _sharpest_rows(centres[:: 1 + len(centres) // 3000], size)
    return angle + math.pi / 2 if _runs_downward(blots.boxes(angle)[:, letters], size) else angle


def _sharpest_rows(centres: NDArray[Any], size: float) -> float:
    """The angle within 45 degrees of level at which letters fall into rows, or into columns."""

    def sharpness(degrees: float) -> float:
        places = turn(centres, -math.radians(degrees)) * (8 / size)
        counts = (np.bincount((axis - axis.min()).astype(int)) for axis in places.T)
        return max(float((np.convolve(count, ROW_PROFILE) ** 2).sum()) for count in counts)

    rough = max((halves / 2 for halves in range(-90, 90)), key=sharpness)
    best = max((rough + tenths / 10 for tenths in range(-4, 5)), key=sharpness)
    return math.radians(best) if sharpness(best) > 1.2 * sharpness(0) else 0.0


def _runs_downward(boxes: Boxes, size: float) -> bool:
    """Whether letters stand closer to those above and below them than to those beside them."""
    sample = boxes[:, :: 1 + boxes.shape[1] // 100, None]
    gaps = np.maximum(sample[:2] - boxes[2:, None], boxes[:2, None] - sample[2:])
    close = (gaps > -size / 8) & (gaps < size / 3) & (gaps[::-1] < -size / 3)
    beside, above = close.any(axis=2).sum(axis=1)
    return bool(above > 1.2 * beside + 2)


def _rules(mask: Pixels, angle: float, size: float) -> Pixels:
    """Underlines and the grid of a table, which tie together the letters that touch them."""
    rules = np.zeros_like(mask)
    for direction, length in zip((angle, angle + math.pi / 2), SHORTEST_RULES, strict=True):
        end = np.rint(turn(np.array([length * size / 2, 0]), direction)).astype(int)
        centre = abs(end)
        stroke = np.zeros(2 * centre[::-1] + 1, np.uint8)
        cv2.line(stroke, (centre - end).tolist(), (centre + end).tolist(), (1,))
        rules |= cv2.morphologyEx(mask, cv2.MORPH_OPEN, stroke, borderValue=(0,))
    headlines = cv2.morphologyEx(mask, cv2.MORPH_OPEN, square(round(size / 2) | 1))
    return cv2.dilate(cv2.subtract(rules, headlines), square(3))
