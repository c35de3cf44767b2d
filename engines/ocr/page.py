"""Reads one page with either backend: find the lines, turn them upright, read them, put them in order."""

import math

import numpy as np

from engines.ocr.geometry import STRIP_HEIGHT, angles, cut_out, enclose, heights, lengths, quarter_turned
from engines.ocr.lookalikes import repair
from engines.ocr.order import reading_order
from engines.ocr.reader import Checkpoint, Pixels, Quads, Reader, Reading
from engines.ocr.types import Line, Page

BATCH = 16  # lines between two looks at whether the answer is still wanted
PROBES = 3
FLIP_MARGIN = 0.1  # of confidence, because most pages are the right way up
OUTSIZE = 150  # pixels
# In line heights:
PROBE_LENGTH = 12
LONGEST_STRIP = 60  # paddleocr squeezes a longer one until it cannot be read
ELONGATED = 2

LONE_SIGNS = frozenset("%$€£₴+-=×/&#№")


def read_page(pixels: Pixels, reader: Reader, checkpoint: Checkpoint = lambda: None) -> Page:
    height, width = pixels.shape
    quads = reader.find_lines(pixels, checkpoint)
    if not len(quads):
        return Page(width, height, (), confidence=0, extent=0)
    quads, angle = _turn_upright(pixels, quads, reader, checkpoint)
    readings: list[Reading] = []
    for start in range(0, len(quads), BATCH):
        checkpoint()
        readings += _read([cut_out(pixels, quad) for quad in quads[start : start + BATCH]], reader)

    extents = lengths(quads) / heights(quads)
    outsize = heights(quads) > min(2 * np.median(heights(quads)), OUTSIZE)
    legible = np.flatnonzero(
        [_is_text(reader, *found) for found in zip(readings, extents, outsize, strict=True)]
    )
    confidences = np.array([reading.confidence for reading in readings], float)
    illegible = np.setdiff1d(np.arange(len(quads)), legible)
    confidences[illegible] = confidences[illegible].clip(max=reader.legible)
    order = reading_order(quads[legible], [readings[index].text for index in legible], angle)
    rows = [[legible[row] for row in paragraph] for paragraph in order]
    texts = iter(
        repair([" ".join(readings[part].text for part in row) for paragraph in rows for row in paragraph])
    )

    def line(row: Quads) -> Line:
        corners = enclose(quads[row], float(angles(quads[row[extents[row].argmax()]])))
        box = np.rint(corners).clip(0, (width, height)).astype(int).tolist()
        confidence = float(np.average(confidences[row], weights=extents[row]))
        return Line(next(texts), tuple(map(tuple, box)), confidence)

    paragraphs = tuple(tuple(map(line, paragraph)) for paragraph in rows)
    return Page(
        width, height, paragraphs, float(np.average(confidences, weights=extents)), float(extents.sum())
    )


def _is_text(reader: Reader, reading: Reading, extent: float, outsize: bool) -> bool:
    """Stains and pictures read as a few characters, so those need more confidence."""
    letters = sum(map(str.isalnum, reading.text))
    doubt = 0.4 * (letters < 3 or extent < ELONGATED) + 0.45 * (outsize and letters < 6)
    enough = reading.confidence >= reader.legible + doubt * (1 - reader.legible)
    return bool(enough and (letters or reading.text in LONE_SIGNS))


def _turn_upright(
    pixels: Pixels, quads: Quads, reader: Reader, checkpoint: Checkpoint
) -> tuple[Quads, float]:
    """The lines, each starting from its text's top left corner, and the angle at which most of them run."""
    lengthwise = quarter_turned(quads, (heights(quads) > lengths(quads)).astype(int))
    extents = lengths(lengthwise) / heights(lengthwise)
    # Doubling makes opposite directions agree, and stubby boxes, which have none, get no vote.
    votes = (extents - 1.5).clip(0) * np.exp(2j * angles(lengthwise))
    angle = float(np.angle(votes.sum())) / 2
    across = (np.cos(2 * (angles(lengthwise) - angle)) < 0) & (extents > ELONGATED)

    quads = quarter_turned(quads, np.rint((angle - angles(quads)) / (math.pi / 2)).astype(int))
    probes = np.argsort(-lengths(quads) / heights(quads))[:PROBES]
    if _upside_down(pixels, quads[probes], reader):
        quads, angle = quarter_turned(quads, 2), angle + math.pi
    for index in np.flatnonzero(across):  # a note along the margin, or only a narrow letter
        checkpoint()
        choices = quarter_turned(quads[[index] * 3], np.array([0, 1, 3]))
        as_it_is, *turned = _read([cut_out(pixels, quad) for quad in choices], reader)
        scores = [reading.confidence * (len(reading.text) > 2) for reading in turned]
        if max(scores) > max(reader.legible, as_it_is.confidence * (len(as_it_is.text) == 1) - FLIP_MARGIN):
            quads[index] = choices[1 + np.argmax(scores)]
    return quads, angle


def _upside_down(pixels: Pixels, probes: Quads, reader: Reader) -> bool:
    strips = [cut_out(pixels, quad)[:, : PROBE_LENGTH * STRIP_HEIGHT] for quad in probes]
    as_it_is = _join(reader.read_lines(strips)).confidence
    if as_it_is >= reader.sure:
        return False
    return (
        _join(reader.read_lines([strip[::-1, ::-1] for strip in strips])).confidence > as_it_is + FLIP_MARGIN
    )


def _read(strips: list[Pixels], reader: Reader) -> list[Reading]:
    pieces = [_split(strip) for strip in strips]
    readings = iter(reader.read_lines([piece for line in pieces for piece in line]))
    return [_join([next(readings) for _ in line]) for line in pieces]


def _split(strip: Pixels) -> list[Pixels]:
    """Cut an over-long line at the widest space near its middle."""
    length = strip.shape[1]
    if length <= LONGEST_STRIP * STRIP_HEIGHT:
        return [strip]
    ink = np.convolve(
        strip[STRIP_HEIGHT // 5 : -STRIP_HEIGHT // 5].std(axis=0), np.hanning(STRIP_HEIGHT // 3), "same"
    )
    cut = length // 3 + int(ink[length // 3 : -length // 3].argmin())
    return _split(strip[:, :cut]) + _split(strip[:, cut:])


def _join(readings: list[Reading]) -> Reading:
    text = " ".join(word for reading in readings for word in reading.text.split())
    return Reading(text, sum(reading.confidence for reading in readings) / len(readings))
