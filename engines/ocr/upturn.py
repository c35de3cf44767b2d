"""Restores the letter Ґ. Tesseract's Ukrainian model lacks it, and reads it as Г."""

import cv2
import numpy as np

from engines.ocr.reader import Pixels

UPTURNED = {"г": "ґ", "Г": "Ґ"}


def restore_upturns(text: str, word: Pixels) -> str:
    """`word` is the picture, black on white, that `text` was read from."""
    places = [place for place, letter in enumerate(text) if letter in UPTURNED]
    if not places or not word.size:
        return text
    letters = list(text)
    count, labels, stats, centres = cv2.connectedComponentsWithStats((word < 128).astype(np.uint8))
    for blot in range(1, count):
        x, y, width, height, _ = stats[blot]
        if height > len(word) / 3 and _has_upturn(labels[y : y + height, x : x + width] == blot):
            seen_at = centres[blot, 0] / word.shape[1] * len(text) - 0.5
            place = min(places, key=lambda place: abs(place - seen_at))
            if abs(place - seen_at) < 1.2:
                letters[place] = UPTURNED[text[place]]
    return "".join(letters)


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
