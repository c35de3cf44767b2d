"""Rectangles at any angle. Angles are radians, clockwise on the page, with 0 pointing right."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from engines.ocr.ink import paper_tone
from engines.ocr.reader import Pixels, Quads

STRIP_HEIGHT = 48


def turn(points: NDArray[Any], angle: float) -> NDArray[Any]:
    cos, sin = math.cos(angle), math.sin(angle)
    return points.astype(np.float32) @ np.array([[cos, sin], [-sin, cos]], np.float32)


def lengths(quads: Quads) -> NDArray[Any]:
    return np.asarray(np.linalg.norm(quads[..., 1, :] - quads[..., 0, :], axis=-1))


def heights(quads: Quads) -> NDArray[Any]:
    return np.asarray(np.linalg.norm(quads[..., 3, :] - quads[..., 0, :], axis=-1))


def angles(quads: Quads) -> NDArray[Any]:
    along = quads[..., 1, :] - quads[..., 0, :]
    return np.asarray(np.arctan2(along[..., 1], along[..., 0]))


def quarter_turned(quads: Quads, quarters: int | NDArray[Any]) -> Quads:
    """The same rectangles, each starting from a later corner."""
    corners = (np.arange(4) + np.broadcast_to(quarters, len(quads))[:, None]) % 4
    return np.take_along_axis(quads, corners[..., None], axis=1)


def enclose(points: NDArray[Any], angle: float, margin: tuple[float, float] = (0, 0)) -> Quads:
    """The rectangle at `angle` around some points."""
    level = turn(points.reshape(-1, 2), -angle)
    (left, top), (right, bottom) = level.min(axis=0) - margin, level.max(axis=0) + margin
    return turn(np.array([(left, top), (right, top), (right, bottom), (left, bottom)]), angle)


def cut_out(page: Pixels, quad: Quads) -> Pixels:
    """What lies in a rectangle, level and STRIP_HEIGHT high."""
    left, top = np.clip(quad.min(axis=0).astype(int) - 2, 0, np.array(page.shape[::-1]) - 1)
    right, bottom = np.maximum(quad.max(axis=0).astype(int) + 3, (left + 1, top + 1))
    region = page[top:bottom, left:right]
    size = np.maximum(np.rint([lengths(quad), heights(quad)]), 1).astype(int)
    corners = np.array([(0, 0), (size[0], 0), size], np.float32)
    levelling = cv2.getAffineTransform((quad[:3] - (left, top)).astype(np.float32).round(), corners)
    paper = paper_tone(region)  # shows where the rectangle overhangs the page
    strip = cv2.warpAffine(region, levelling, size.tolist(), flags=cv2.INTER_CUBIC, borderValue=(paper,))
    return rescale(strip, STRIP_HEIGHT / size[1])


def rescale(pixels: Pixels, scale: float) -> Pixels:
    size = [max(1, round(side * scale)) for side in pixels.shape[::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
