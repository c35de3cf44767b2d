import random

import numpy as np
import pytest

from engines.ocr.geometry import turn
from engines.ocr.order import reading_order

PROSE = "a line of running prose"


def column(left, top, count, text=PROSE, width=300):
    return [(left, top + 25 * row, width, text) for row in range(count)]


def rows_of(pieces, angle=0.0):
    """The order found for pieces that arrive shuffled, as places in `pieces`."""
    places = random.Random(0).sample(range(len(pieces)), len(pieces))
    quads = [[(x, y), (x + w, y), (x + w, y + 20), (x, y + 20)] for x, y, w, _ in (pieces[p] for p in places)]
    order = reading_order(turn(np.array(quads), angle), [pieces[place][3] for place in places], angle)
    return [[places[index] for index in row] for paragraph in order for row in paragraph]


LAYOUTS = {
    "three columns": column(0, 0, 6) + column(320, 0, 6) + column(640, 0, 3),
    "columns out of step": column(0, 0, 6) + column(320, 12, 6),
    "a heading between two sets of columns": [
        *column(0, 0, 4),
        *column(320, 0, 4),
        *column(100, 110, 1, width=420),
        *column(0, 145, 4),
        *column(320, 145, 4),
    ],
    "a footer under the left column": column(0, 0, 5) + column(320, 0, 5) + column(0, 250, 1, "Page 2", 60),
    "an indented paragraph": column(0, 0, 5) + column(350, 0, 1, width=270) + column(320, 25, 4),
}


@pytest.mark.parametrize("angle", [0, 0.3, np.pi])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_prose_is_read_column_by_column(layout, angle):
    assert rows_of(LAYOUTS[layout], angle) == [[place] for place in range(len(LAYOUTS[layout]))]


@pytest.mark.parametrize(
    ("left", "right"), [(PROSE, "12.50"), ("Name", PROSE), (PROSE, "2 x 12.50 = 25.00 UAH")]
)
def test_a_table_is_read_row_by_row(left, right):
    assert rows_of(column(0, 0, 5, left) + column(400, 2, 5, right)) == [[row, row + 5] for row in range(5)]
