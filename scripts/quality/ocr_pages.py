"""Pages whose text is known, and what a phone's camera does to them."""

import io
import random
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

# From the packages fonts-dejavu-core and fonts-liberation. Pillow finds them by file name.
SANS, SERIF, MONO = "LiberationSans-Regular.ttf", "LiberationSerif-Regular.ttf", "DejaVuSansMono.ttf"
FONTS = (SANS, SERIF, MONO, "DejaVuSans.ttf", "DejaVuSerif-Bold.ttf", "LiberationSerif-Italic.ttf")
LEADING = 1.35


def wrap(text: str, width: int, font: str = SANS, size: int = 28) -> list[str]:
    face = ImageFont.truetype(font, size)
    lines: list[str] = []
    for word in text.split():
        if lines and face.getlength(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def write(
    page: Image.Image,
    at: tuple[int, int],
    lines: Sequence[str],
    font: str = SANS,
    size: int = 28,
    **style: Any,
) -> None:
    face = ImageFont.truetype(font, size)
    for row, line in enumerate(lines):
        ImageDraw.Draw(page).text(
            (at[0], at[1] + row * size * LEADING), line, font=face, **{"fill": 0, **style}
        )


def render(lines: Sequence[str], font: str = SANS, size: int = 28, margin: int = 60) -> Image.Image:
    width = max(map(ImageFont.truetype(font, size).getlength, lines))
    page = Image.new("L", (round(width) + 2 * margin, round(len(lines) * size * LEADING) + 2 * margin), 255)
    write(page, (margin, margin), lines, font, size)
    return page


def two_columns(title: str, text: str, font: str = SERIF, size: int = 26) -> tuple[Image.Image, str]:
    """A page, and its text in reading order."""
    width, gutter, margin = 22 * size, 2 * size, 60
    lines = wrap(text, width, font, size)
    half = (len(lines) + 1) // 2
    page = Image.new(
        "L", (2 * (width + margin) + gutter, round((half + 3) * size * LEADING) + 2 * margin), 255
    )
    write(page, (page.width // 2, margin), [title], font, size * 3 // 2, anchor="ma")
    write(page, (margin, margin + 3 * size), lines[:half], font, size)
    write(page, (margin + width + gutter, margin + 3 * size), lines[half:], font, size)
    return page, "\n".join([title, *lines])


def receipt(items: Sequence[str], seed: int, font: str = MONO, size: int = 24) -> tuple[Image.Image, str]:
    """Items on the left and prices on the right, and the text row by row."""
    chance = random.Random(seed)
    prices = [f"{chance.uniform(1, 400):.2f}" for _ in items]
    page = Image.new("L", (28 * size, round(len(items) * size * LEADING) + 80), 255)
    write(page, (40, 40), items, font, size)
    write(page, (page.width - 40, 40), prices, font, size, anchor="ra")
    return page, "\n".join(map(" ".join, zip(items, prices, strict=True)))


def rotated(page: Image.Image, seed: int) -> Image.Image:
    """Lying on a desk, turned by up to 12 degrees, and seen not quite from above."""
    chance = np.random.default_rng(seed)
    corners = np.array([(0, 0), (page.width, 0), page.size, (0, page.height)], np.float32)
    turn = cv2.getRotationMatrix2D((0, 0), chance.choice([-1, 1]) * chance.uniform(2, 12), 1)[:, :2]
    seen = (corners + chance.uniform(-0.02, 0.02, (4, 2)) * page.size) @ turn.T
    seen += 40 - seen.min(axis=0)
    camera = cv2.getPerspectiveTransform(corners, seen.astype(np.float32))
    size = (seen.max(axis=0) + 40).astype(int).tolist()
    return Image.fromarray(cv2.warpPerspective(np.asarray(page), camera, size, borderValue=(90,)))


def shaded(page: Image.Image, seed: int) -> Image.Image:
    """Grey ink, light that falls off to one side, the soft edge of a shadow, and a sensor's noise."""
    chance = np.random.default_rng(seed)
    y, x = np.ogrid[0 : 1 : page.height * 1j, 0 : 1 : page.width * 1j]
    edge = (x - chance.uniform(0.3, 0.7)) * chance.choice([-1, 1]) + (y - 0.5) * chance.uniform(-1, 1)
    light = (0.95 - 0.3 * x * y - 0.1 * y) * (0.75 + 0.25 * np.tanh(edge * 40))
    pixels = (40 + 0.84 * np.asarray(page)) * light + chance.normal(0, 4, light.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def compressed(page: Image.Image, seed: int) -> Image.Image:
    """A little out of focus, and saved as a messenger saves it."""
    soft = Image.fromarray(cv2.GaussianBlur(np.asarray(page), (0, 0), 0.8))
    return Image.open(io.BytesIO(encode(soft, "JPEG", quality=random.Random(seed).randint(30, 50))))


def photographed(page: Image.Image, seed: int) -> Image.Image:
    return compressed(shaded(rotated(page, seed), seed), seed)


def encode(image: Image.Image, file_format: str = "PNG", **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()
