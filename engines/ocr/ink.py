"""Tells ink from paper, whatever the light and whichever of the two is darker."""

import math

import cv2
import numpy as np

from engines.ocr.reader import Pixels

PAPER_SAMPLES = 300  # along the side of a square page
PAPER_WINDOW = 31  # samples
NARROWEST_WINDOW = 150  # pixels, so that large print on a small image is not taken for paper
FAINTEST = 12  # of 255, on paper with no grain


def ink_mask(page: Pixels) -> Pixels:
    """255 where there is ink."""
    ink = _contrast(cv2.GaussianBlur(page, (3, 3), 0))
    # Dense print reaches the higher of these quantiles, but only noise reaches the lower.
    noise, texture = np.quantile(ink[::7, ::7], (0.4, 0.6)).tolist()
    faintest = min(FAINTEST + max(int(5 * noise), 2 * min(int(texture), FAINTEST)), 255)
    # Half of the darkest ink nearby: faded print stays whole, and bold print does not run together.
    return np.multiply(ink > (cv2.dilate(ink, square(5)) // 2).clip(min=faintest), np.uint8(255))


def black_on_white(strip: Pixels, other_ink: bool = False) -> Pixels:
    """One line of text, with even paper and full contrast."""
    # Paper is the greater part of a line, so the mean leans away from the median, towards the ink.
    coarse = strip[::2, ::2]
    if (coarse.mean() > _median(coarse, len(strip)).mean()) != other_ink:
        strip = ~strip
    even = cv2.divide(strip, cv2.morphologyEx(strip, cv2.MORPH_CLOSE, square(len(strip) // 2)), scale=255)
    black, white = np.percentile(even, (2, 60))
    stretched: Pixels = 255 - (white - even) * (255 / max(white - black, FAINTEST))
    return _without_intruders(stretched.clip(0, 255).astype(np.uint8))


def paper_tone(pixels: Pixels) -> float:
    """What would lie beyond the edge. Bold print cut close is half ink, so a near tie goes to light."""
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    inside = pixels[:: 1 + len(pixels) // 32, :: 1 + pixels.shape[1] // 32].ravel()
    return float(
        np.quantile(np.concatenate([np.resize(rim[:: 1 + rim.size // 256], inside.size), inside]), 0.58)
    )


def bordered(pixels: Pixels, top: int, bottom: int, left: int, right: int) -> Pixels:
    return cv2.copyMakeBorder(
        pixels, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(paper_tone(pixels),)
    )


def square(side: int) -> Pixels:
    return np.ones((side, side), np.uint8)


def _contrast(page: Pixels) -> Pixels:
    """How far each pixel stands out from the paper around it."""
    stride = math.ceil(
        max(math.sqrt(page.size) / PAPER_SAMPLES, min(*page.shape, NARROWEST_WINDOW) / PAPER_WINDOW)
    )
    samples = np.ascontiguousarray(page[stride // 2 :: stride, stride // 2 :: stride])
    if not samples.size:
        return np.zeros_like(page)
    # Ink is the thinner of the two, so it is what a median takes away.
    lean = (samples.astype(np.float32) - _median(samples, PAPER_WINDOW // 3)) ** 3
    light_ink = cv2.blur(lean, (PAPER_WINDOW, PAPER_WINDOW)) + lean.mean() / 4 > 0
    paper = np.where(light_ink, _paper(~samples), _paper(samples))
    flip, paper = (
        cv2.resize(coarse, page.shape[::-1], interpolation=cv2.INTER_NEAREST)
        for coarse in (light_ink * np.uint8(255), paper)
    )
    return cv2.subtract(paper, page ^ flip)


def _paper(samples: Pixels) -> Pixels:
    """The tone behind dark ink. Eroding keeps the edge of a sheet or a shadow from passing for ink."""
    behind_small_print = cv2.morphologyEx(samples, cv2.MORPH_CLOSE, square(5))
    return cv2.erode(cv2.max(_median(samples, PAPER_WINDOW), _median(behind_small_print, 5)), square(3))


def _median(samples: Pixels, window: int) -> Pixels:
    reach = window // 2
    mirrored = cv2.copyMakeBorder(samples, reach, reach, reach, reach, cv2.BORDER_REFLECT)
    return cv2.medianBlur(mirrored, 2 * reach + 1)[reach:-reach, reach:-reach]


def _without_intruders(strip: Pixels) -> Pixels:
    """Wipe what reaches in from outside: rules, and the ends of other lines' letters."""
    height, width = strip.shape
    strip = strip.copy()
    dark = strip < 160
    strip[:, dark.all(axis=0)] = 255
    if width > 1.5 * height:
        strip[dark.mean(axis=1) > 0.93] = 255
    _, labels, stats, _ = cv2.connectedComponentsWithStats((strip < 160).astype(np.uint8))
    top, bottom = stats[:, cv2.CC_STAT_TOP], stats[:, cv2.CC_STAT_TOP] + stats[:, cv2.CC_STAT_HEIGHT]
    intruders = ((top == 0) & (bottom < height / 5)) | ((bottom == height) & (top > height * 4 / 5))
    return cv2.max(strip, cv2.dilate(intruders[labels] * np.uint8(255), square(3)))
