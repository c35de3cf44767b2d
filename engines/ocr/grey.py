"""From any kind of pixel to 8-bit grey in which the print still shows."""

import numpy as np
from PIL import Image, ImageChops

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Plain grey, then grey leaning halfway to each primary: whatever shows in the first seldom vanishes in those.
MIXES = np.vstack([LUMA, (LUMA + np.eye(3, dtype=np.float32)) / 2])
SAMPLED_PIXELS = 400_000
EDGE_WIDTH = 3  # pixels; the coloured fringes of screen fonts are narrower
PLAIN_EDGE = 64  # of 255, in any one primary
FEW_EDGES = 20


def flatten(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # converting these would clip them at 255
        deep = np.asarray(image, np.float32)
        return Image.fromarray((deep * (255 / (deep.max() or 1))).astype(np.uint8))
    if image.mode == "LAB":
        return image.getchannel("L")
    if not image.has_transparency_data:
        return _grey(image)
    image = image.convert("RGBA")
    grey, alpha = _grey(image), image.getchannel("A")
    # The backdrop is the tone that hides the least of what borders on it.
    tones = grey.histogram(ImageChops.subtract(alpha, ImageChops.offset(alpha, 1)))
    backdrop = min((255, 0, 128), key=lambda tone: sum(tones[max(0, tone - 64) : tone + 64]))
    return Image.composite(grey, Image.new("L", image.size, backdrop), alpha)


def _grey(image: Image.Image) -> Image.Image:
    """Red on green may be one tone of plain grey, so take the mix of primaries that loses fewest edges."""
    if image.mode in ("1", "L"):
        return image.convert("L")
    colour = image if image.mode == "RGB" else image.convert("RGB")
    height = min(colour.height, SAMPLED_PIXELS // colour.width)
    rows = np.asarray(colour.resize((colour.width, height), Image.Resampling.NEAREST), np.int16)
    steps = (rows[:, EDGE_WIDTH:] - rows[:, :-EDGE_WIDTH]).reshape(-1, 3)
    strength = np.maximum.reduce([abs(primary) for primary in steps.T])
    plain = strength > PLAIN_EDGE
    lost = (abs(steps[plain] @ MIXES.T) < strength[plain, None] / 5).sum(axis=0)
    best = lost.argmin() if lost[0] > 2 * lost.min() + FEW_EDGES else 0
    return colour.convert("L", (*MIXES[best].tolist(), 0))
