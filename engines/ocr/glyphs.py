"""Checks Tesseract's Ukrainian against the picture: its model lacks Ґ, and confuses н with Н."""

from collections.abc import Sequence

import cv2
import numpy as np

from engines.ocr.reader import Pixels
from engines.ocr.words import Word

UPTURNED = {"г": "ґ", "Г": "Ґ"}


def check_glyphs(words: Sequence[Word], strip: Pixels) -> list[Word]:
    """`strip` is the line, black on white, that the words were read from."""
    ink = (strip < 128).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    blots = 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_HEIGHT] > len(strip) / 4)
    left, top, width, height, _ = stats[blots].T
    text = "".join(word.text for word in words)
    if not blots.size:
        return list(words)
    # Where most letters are small, most have a small letter's height, and any capital stands above it.
    small = np.quantile(height, 0.3)
    tall = top < np.quantile(top, 0.7) - small / 8
    mostly_small = sum(map(str.islower, text)) > max(8, len(text) / 2)

    checked = []
    for word in words:
        letters = word.text
        within = (left + width > word.left - small / 3) & (left < word.right)
        if mostly_small and not letters.isascii() and within.any() and not tall[within].any():
            letters = letters.lower()
        for blot in np.flatnonzero(within) if UPTURNED.keys() & letters else ():
            if _has_upturn(labels[top[blot] :, left[blot] :][: height[blot], : width[blot]] == blots[blot]):
                letters = _upturn(
                    letters, (left[blot] + width[blot] / 2 - word.left) / max(1, word.right - word.left)
                )
        checked.append(word._replace(text=letters))
    return checked


def _upturn(word: str, share: float) -> str:
    """Turn the Г that stands about this far through a word into Ґ, if there is one."""
    seen_at = share * len(word) - 0.5
    for place in sorted(range(len(word)), key=lambda place: abs(place - seen_at)):
        if word[place] in UPTURNED and abs(place - seen_at) < 1.2:
            return word[:place] + UPTURNED[word[place]] + word[place + 1 :]
    return word


def _has_upturn(shape: Pixels) -> bool:
    """A tip at the top right, a bar below it, and nothing under the bar but a stem on the left."""
    height, width = shape.shape
    tip, bar, stem = shape[: height // 10 + 1], shape[: height // 2], shape[height * 3 // 5 : height * 4 // 5]
    return bool(
        not tip[:, : width // 2].any()
        and tip.any(axis=0).mean() < 0.4
        and bar.mean(axis=1).max() > 0.65
        and not stem[:, width * 2 // 3 :].any()
    )
