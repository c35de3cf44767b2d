"""Finds lines of print without a model, by chaining each blot of ink to its neighbours."""

import math
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from engines.ocr.blots import SMALLEST_LETTER, Boxes, find_blots, typical
from engines.ocr.geometry import enclose, heights, rescale, turn
from engines.ocr.ink import NARROWEST_WINDOW, bordered
from engines.ocr.reader import Pixels, Quads

WORKING_PIXELS = 24_000_000
LARGEST_LETTER = 70
CROWDED_LETTER = 11  # smaller ones run together
FEW_BLOTS = 20
# In letter heights:
WIDEST_SPACE = 1.4
TYPEWRITER_SPACE = 1.85  # beside a small letter; beside a tall one, this would bridge a gutter
MARGINS = (0.4, 0.2)


def find_lines(page: Pixels) -> tuple[Quads, NDArray[Any]]:
    """Each run of letters, and how many blots it has. A wide gap, as between columns, ends a run."""
    boxes, angle, scale = _best_survey(page)
    size = typical(boxes[3] - boxes[1])
    seated = _seat_marks(boxes, _chain(boxes))
    chains = _chain(seated)
    quads, counts = [], []
    for members in np.split(np.argsort(chains), np.flatnonzero(np.diff(np.sort(chains))) + 1):
        if members.size and _is_print(boxes[:, members], size):
            quads.append(_outline(boxes[:, members], seated[:, members]))
            counts.append(len(members))
    lines = turn(np.reshape(quads, (-1, 4, 2)), angle) / scale
    visible = heights(lines) > SMALLEST_LETTER  # enlarging the page has made letters of its grain
    return lines[visible], np.array(counts)[visible]


def _best_survey(page: Pixels) -> tuple[Boxes, float, float]:
    """The blots and the angle of their lines, at a scale where they are letters; and that scale."""
    most = math.sqrt(WORKING_PIXELS / page.size)
    scale = min(1, most)
    boxes, angle = _survey(page, scale)
    height = typical(boxes[3] - boxes[1])
    if boxes.shape[1] < FEW_BLOTS or height > LARGEST_LETTER:
        # The strokes of very large print pass for paper, until it is seen from further away.
        distant, distant_angle = _survey(page, scale / 4)
        if _coverage(4 * distant) > 1.5 * _coverage(boxes):
            return distant, distant_angle, scale / 4
    if boxes.size and most > 1.3 and height < CROWDED_LETTER:
        scale = min(2, most)
        boxes, angle = _survey(page, scale)
    return boxes, angle, scale


def _survey(page: Pixels, scale: float) -> tuple[Boxes, float]:
    page = rescale(page, scale)
    border = min(page.shape) // 3 if min(page.shape) < NARROWEST_WINDOW else 0  # print may fill a strip
    boxes, angle = find_blots(bordered(page, *[border] * 4))
    return boxes - np.tile(turn(np.full(2, border), -angle), 2)[:, None], angle


def _coverage(boxes: Boxes) -> float:
    """The area of the large blots."""
    width, height = boxes[2:] - boxes[:2]
    return float((width * height)[height > LARGEST_LETTER].sum())


def _neighbours(boxes: Boxes, rise: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """Pairs of a blot and another within a space to its side, and `rise` heights above or below."""
    height = boxes[3] - boxes[1]
    space = np.maximum(WIDEST_SPACE * height, TYPEWRITER_SPACE * height.clip(max=typical(height)))
    reach = np.array([-space, -rise * height, space, rise * height])
    blot, other = shapely.STRtree(shapely.box(*boxes)).query(shapely.box(*(boxes + reach)))
    return blot, other


def _chain(boxes: Boxes) -> NDArray[Any]:
    """A number for each blot, shared by those of like height that stand side by side."""
    _, top, _, bottom = boxes
    height = bottom - top
    one, other = _neighbours(boxes, rise=0)
    shorter, taller = np.sort([height[one], height[other]], axis=0)
    shared = np.minimum(bottom[one], bottom[other]) - np.maximum(top[one], top[other])
    linked = (taller < 1.8 * shorter) & (shared > 0.55 * shorter)
    one, other = one[linked], other[linked]

    chains = np.arange(len(height))
    while (chains[one] != chains[other]).any():
        low, high = np.sort([chains[one], chains[other]], axis=0)
        np.minimum.at(chains, high, low)
        while (chains != chains[chains]).any():
            chains = chains[chains]
    return chains


def _seat_marks(boxes: Boxes, chains: NDArray[Any]) -> Boxes:
    """Give dots, dashes, brackets and broken strokes the top and bottom of the nearest letter."""
    left, top, right, bottom = boxes
    height, middle = bottom - top, (top + bottom) / 2
    members, weight = np.bincount(chains)[chains], np.bincount(chains, height)[chains]
    letter, mark = _neighbours(boxes, rise=0.6)
    aside = np.maximum(left[mark] - right[letter], left[letter] - right[mark]).clip(0) / height[letter]
    off_line = (abs(middle[mark] - middle[letter]) / height[letter] - 0.5).clip(0)
    belongs = (
        (weight[letter] > weight[mark])
        & (height[mark] < 3.5 * height[letter])
        & (aside < 0.7 + np.maximum(height, right - left)[mark] / height[letter])  # or it is a speck
        # A long chain is a line of its own, unless it lies right among the letters.
        & np.where(members[mark] <= 4, off_line < 0.55, (off_line == 0) & (aside < 0.3))
    )
    # The best seat is assigned last: near, level, and in a long line.
    distance = aside + 3 * off_line - np.log(weight[letter] / weight[mark]).clip(max=4)
    order = np.flatnonzero(belongs)[np.argsort(-distance[belongs])]
    seat = np.arange(len(height))
    seat[mark[order]] = letter[order]
    while (seat != seat[seat]).any():
        seat = seat[seat]
    return np.array([left, top[seat], right, bottom[seat]])


def _is_print(boxes: Boxes, size: float) -> bool:
    """A chain that is much smaller than the page's letters may be a speck or a row of dashes."""
    width, height = boxes[2:] - boxes[:2]
    if height.max() > 0.6 * size:
        return bool(height.max() >= SMALLEST_LETTER)
    usual = np.median(height)
    dashes = np.median(width) >= usual and np.quantile(height, 0.9) <= 1.2 * usual + 1
    return bool(len(height) > 3 and usual >= SMALLEST_LETTER and not (dashes and usual < size / 3))


def _outline(boxes: Boxes, seated: Boxes) -> Quads:
    """The rectangle around a chain. A speck or a touch of the next line does not make it taller."""
    left, top, right, bottom = seated
    height = float(np.median(bottom - top))
    centre, slope = (left + right) / 2, 0.0
    if np.ptp(left) > 10 * height:  # in a photo, each line has a slant of its own
        slope = np.polyfit(centre, (top + bottom) / 2, 1)[0]
    tops, bottoms = boxes[1::2] - slope * centre
    top = max(tops.min(), np.quantile(top - slope * centre, 0.2) - 0.45 * height)
    bottom = min(bottoms.max(), np.quantile(bottom - slope * centre, 0.8) + 0.4 * height)
    points = np.array([(x, y + slope * x) for x in (left.min(), right.max()) for y in (top, bottom)])
    return enclose(points, math.atan(slope), (MARGINS[0] * height, MARGINS[1] * height))
