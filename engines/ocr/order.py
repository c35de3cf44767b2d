"""The order in which a person reads: prose column by column, and everything else row by row."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from engines.ocr.geometry import angles, heights, lengths, turn
from engines.ocr.reader import Quads

# In line heights:
WORD_GAP = 1.5  # justified lines come in pieces
SECTION_GAP = 2.5  # a blank band this tall ends a set of columns
PARAGRAPH_GAP = 0.5  # beyond the usual spacing


@dataclass(frozen=True)
class Piece:
    """A run of text, placed as on a page that is seen squarely."""

    index: int
    text: str
    left: float
    right: float
    middle: float
    height: float


Row = list[Piece]


def reading_order(quads: Quads, texts: Sequence[str], angle: float) -> list[list[list[int]]]:
    """Paragraphs, of rows, of indexes into `quads`. What runs across the other lines comes last."""
    level = turn(quads, -angle)
    along = np.cos(angles(level)) > 0.5
    asides = [[[index]] for index in np.flatnonzero(~along).tolist()]
    if not along.any():
        return asides
    paragraphs = _paragraphs(_order(_place(level[along], np.flatnonzero(along).tolist(), texts)))
    return [[[piece.index for piece in row] for row in paragraph] for paragraph in paragraphs] + asides


def _place(quads: Quads, indexes: Sequence[int], texts: Sequence[str]) -> list[Piece]:
    """Undo a photo's perspective, in which lines fan out and margins lean."""
    x, y = (quads.mean(axis=1) - quads.mean(axis=(0, 1))).T
    length, height = lengths(quads), heights(quads)
    long = (length > 5 * height) & (abs(angles(quads)) < 0.1)
    if long.sum() >= 4 and np.ptp(y[long]) > 4 * np.median(height):
        y = y - x * np.polyval(np.polyfit(y[long], angles(quads[long]), 1, w=length[long]), y)

    def raggedness(lean: float) -> float:
        return float(np.diff(np.sort(x - length / 2 - lean * y)).clip(max=np.median(height) / 4).sum())

    left = x - length / 2 - y * min(sorted(np.linspace(-0.08, 0.08, 33), key=abs), key=raggedness)
    # Boxes have margins, which would close a narrow gutter.
    inset = np.minimum(height, length) / 3
    places = np.transpose([left + inset, left + length - inset, y, height]).tolist()
    return [Piece(index, texts[index], *place) for index, place in zip(indexes, places, strict=True)]


def _order(pieces: list[Piece]) -> list[Row]:
    pieces = sorted(pieces, key=lambda piece: piece.middle)
    if not (columns := _tallest_columns(pieces)):
        return _rows(pieces)
    start, end, gutter = columns
    left, right = _sides(pieces[start:end], gutter)
    return [row for part in (pieces[:start], left, right, pieces[end:]) for row in _order(part)]


def _tallest_columns(pieces: list[Piece]) -> tuple[int, int, float] | None:
    """The longest slice of the pieces that has prose on both sides of a gutter, and where that is."""
    starts = sorted((piece.left, piece.height) for piece in pieces if _is_prose(piece.text))
    # A gutter runs just to the left of where several lines start.
    gutters: list[float] = []
    for (left, height), (following, _) in pairwise(starts):
        if following - left < height and not (gutters and left - gutters[-1] < height):
            gutters.append(left - height / 3)
    sections = [(start, end, gutter) for gutter in gutters for start, end in _sections(pieces, gutter)]
    for start, end, gutter in sorted(sections, key=lambda section: section[0] - section[1]):
        if all(map(_is_column, _sides(pieces[start:end], gutter))):
            return start, end, gutter
    return None


def _sections(pieces: list[Piece], gutter: float) -> list[tuple[int, int]]:
    """The slices that nothing crosses the gutter in, and no blank band divides."""
    cuts = {0, len(pieces)}
    for place, piece in enumerate(pieces):
        if piece.left < gutter < piece.right:
            cuts |= {place, place + 1}
        elif place and piece.middle - pieces[place - 1].middle > (1 + SECTION_GAP) * piece.height:
            cuts.add(place)
    return [(start, end) for start, end in pairwise(sorted(cuts)) if end - start > 3]


def _sides(pieces: list[Piece], gutter: float) -> tuple[list[Piece], list[Piece]]:
    return [piece for piece in pieces if piece.left < gutter], [
        piece for piece in pieces if piece.left >= gutter
    ]


def _is_column(pieces: list[Piece]) -> bool:
    """Whether most of the text is in runs of prose, as the cells of a table are not."""
    runs = []
    for row in _rows(pieces):
        runs.append(row[0].text)
        for before, piece in pairwise(row):
            if piece.left - before.right < WORD_GAP * piece.height:
                runs[-1] += f" {piece.text}"
            else:
                runs.append(piece.text)
    return sum(map(_is_prose, runs)) > max(1, len(runs) / 2)


def _is_prose(text: str) -> bool:
    letters = sum(map(str.isalpha, text))
    return letters >= 14 and letters > 0.65 * len(text) and " " in text


def _rows(pieces: list[Piece]) -> list[Row]:
    rows: list[Row] = []
    for piece in pieces:
        if rows and piece.middle - _middle(rows[-1]) < 0.45 * min(piece.height, _height(rows[-1])):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [sorted(row, key=lambda piece: piece.left) for row in rows]


def _paragraphs(rows: list[Row]) -> list[list[Row]]:
    """A step back up, to the next column, continues the paragraph."""
    steps = [_middle(below) - _middle(above) for above, below in pairwise(rows)]
    usual = float(np.quantile([step for step in steps if step > 0] or [0], 0.3))
    paragraphs = [[rows[0]]]
    for step, row in zip(steps, rows[1:], strict=True):
        if step > min(usual, 2 * _height(row)) + PARAGRAPH_GAP * _height(row):
            paragraphs.append([])
        paragraphs[-1].append(row)
    return paragraphs


def _middle(row: Row) -> float:
    return median(piece.middle for piece in row)


def _height(row: Row) -> float:
    return median(piece.height for piece in row)
