import asyncio

import numpy as np
import psutil
import pytest
from PIL import Image

from engines.engine import Job
from engines.ocr.engine import OcrEngine
from engines.ocr.page import BATCH
from engines.ocr.reader import Reader, Reading
from engines.ocr.types import OcrRequest
from scripts.quality.ocr_pages import encode
from tests.robustness.bad_input import pdf_that_inflates

LINES = 5 * BATCH


class ScriptedReader(Reader):
    languages, legible, sure = ("en",), 0.5, 0.9

    def __init__(self):
        self.pages = self.lines = 0
        self.after_reading = lambda: None

    def find_lines(self, page, checkpoint):
        self.pages += 1
        return np.array([[(0, y), (90, y), (90, y + 9), (0, y + 9)] for y in range(0, 10 * LINES, 10)], float)

    def read_lines(self, strips):
        self.lines += len(strips)
        self.after_reading()
        return [Reading("words", 1.0)] * len(strips)


@pytest.fixture
def reader():
    return ScriptedReader()


@pytest.fixture
def engine(reader):
    return OcrEngine(reader, "cpu")


@pytest.fixture
def submit(engine):
    def job(pages=1, content=None):
        page = Image.new("L", (100, 10 * LINES), 255)
        content = content or encode(page, "TIFF", save_all=True, append_images=[page] * (pages - 1))
        return Job(engine.prepare(OcrRequest(content)), runner.get_loop())

    with asyncio.Runner() as runner:
        yield job


def test_a_long_document_does_not_hold_up_a_short_one(engine, reader, submit):
    long, short = submit(pages=10), submit(pages=1)
    engine.step([long, short])
    assert (long.done, short.done, reader.pages) == (False, True, 2)


def test_a_page_that_is_slow_to_draw_holds_up_nobody_and_stops_when_it_is_given_up(engine, submit):
    slow, short = submit(content=pdf_that_inflates(b"0 0 200 200 re f ", mebibytes=4)), submit()
    others = set(psutil.Process().children())
    engine.step([slow, short])
    assert (slow.done, short.done) == (False, True)
    [drawing] = set(psutil.Process().children()) - others
    engine.release(slow.work)
    assert not drawing.is_running()


def test_cancelling_stops_within_a_page(engine, reader, submit):
    job = submit(pages=2)
    reader.after_reading = lambda: setattr(job, "done", reader.lines >= BATCH)
    engine.step([job])
    assert BATCH <= reader.lines < 2 * BATCH


def test_a_step_that_raises_loses_nothing(engine, reader, submit):
    job = submit(pages=1)
    reader.after_reading = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        engine.step([job])
    reader.after_reading = lambda: None
    engine.step([job])
    [page] = job.work.read
    assert sum(map(len, page.paragraphs)) == LINES


@pytest.mark.parametrize(("pages", "held"), [(1, 0), (3, 4 * 100 * 10 * LINES)])
def test_a_document_weighs_what_it_keeps_between_steps(engine, submit, pages, held):
    assert engine.held_bytes(submit(pages).work) == held
