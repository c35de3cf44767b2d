"""Tells ink from paper, whatever the light and whichever of the two is darker."""

import math

import cv2
import numpy as np

from engines.ocr.reader import Pixels

PAPER_SAMPLES = 300  # along the side of a square page
PAPER_WINDOW = 31
FAINTEST = 20  # of 255: less contrast than this is the paper's own grain


def ink_mask(page: Pixels) -> Pixels:
    """255 where there is ink."""
    ink = _contrast(cv2.GaussianBlur(page, (3, 3), 0))
    # Half of the darkest ink nearby: faded print stays whole, and bold print does not run together.
    level = cv2.max(cv2.dilate(ink, np.ones((5, 5), np.uint8)) // 2, FAINTEST)  # type: ignore[call-overload]
    return cv2.compare(ink, level, cv2.CMP_GT)


def black_on_white(strip: Pixels) -> Pixels:
    """One line of text, with even paper and full contrast."""
    size = max(3, strip.shape[0] // 2)
    window = np.ones((size, size), np.uint8)
    # Paper is the greater part of a line, so the mean leans away from the median towards the ink.
    paper = cv2.medianBlur(strip, 2 * size + 1)
    rim = np.concatenate([strip[0], strip[-1], strip[:, 0], strip[:, -1]])
    if 2 * strip.mean() > paper.mean() + rim.mean():
        strip = ~strip
    even = cv2.divide(strip, cv2.morphologyEx(strip, cv2.MORPH_CLOSE, window), scale=255)
    black, white = np.percentile(even, (2, 60))
    stretched: Pixels = (even - black) * (255 / max(white - black, FAINTEST))
    return stretched.clip(0, 255).astype(np.uint8)


def _contrast(page: Pixels) -> Pixels:
    """How far each pixel stands out from the paper around it."""
    stride = math.ceil(math.sqrt(page.size) / PAPER_SAMPLES)
    samples = np.ascontiguousarray(page[stride // 2 :: stride, stride // 2 :: stride])
    if not samples.size:
        return np.zeros_like(page)
    paper = _median(samples)
    lean = cv2.blur((samples.astype(np.float32) - paper) ** 3, (PAPER_WINDOW, PAPER_WINDOW))
    light_ink = np.where(lean > 0, 255, 0).astype(np.uint8)
    # Eroding keeps the edge of a sheet or a shadow from passing for ink.
    margin = np.ones((3, 3), np.uint8)
    paper = np.where(light_ink, cv2.erode(~paper, margin), cv2.erode(paper, margin))
    light_ink, paper = (
        cv2.resize(coarse, page.shape[::-1], interpolation=cv2.INTER_NEAREST) for coarse in (light_ink, paper)
    )
    return cv2.subtract(paper, page ^ light_ink)


def _median(samples: Pixels) -> Pixels:
    reach = PAPER_WINDOW // 2
    mirrored = cv2.copyMakeBorder(samples, reach, reach, reach, reach, cv2.BORDER_REFLECT)
    return cv2.medianBlur(mirrored, PAPER_WINDOW)[reach:-reach, reach:-reach]
