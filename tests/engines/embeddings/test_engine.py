import asyncio

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engines.embeddings.engine import EmbeddingEngine, Work, next_batch
from engines.embeddings.windows import Layout, Windower
from engines.engine import Job
from engines.errors import UnusableOutput

BUDGET = 512


def work(*lengths):
    waiting = {number: (number, [7] * length) for number, length in enumerate(lengths)}
    return Work(waiting, np.zeros((len(lengths), 2), np.float32), sum(lengths))


class Recorder:
    """A model whose vector for a window is (its length, 1)."""

    windower = Windower(None, Layout("", 1, 1, 256))
    batch_tokens = BUDGET

    def __init__(self, scale=1.0):
        self.batches = []
        self._scale = scale

    def encode(self, windows):
        self.batches.append([len(window) for window in windows])
        return np.array([[len(window), 1] for window in windows], np.float32) * self._scale


@pytest.fixture
def job():
    loop = asyncio.new_event_loop()
    yield lambda *lengths: Job(work(*lengths), loop)
    loop.close()


def test_waiting_requests_share_one_batch(job):
    model, jobs = Recorder(), [job(length) for length in (9, 14, 11, 12)]
    EmbeddingEngine(model).step(jobs)
    assert model.batches == [[14, 12, 11, 9]]
    assert all(each.done for each in jobs)


def test_a_short_request_does_not_wait_for_a_long_one(job):
    engine, long, short = EmbeddingEngine(Recorder()), job(*[256] * 60), job(5)
    engine.step([long, short])
    engine.step([long, short])
    assert short.done
    assert len(long.work.waiting) == 58


def test_a_stream_of_short_requests_does_not_starve_a_long_one(job):
    engine, long, jobs = EmbeddingEngine(Recorder()), job(*[256] * 6), []
    for _ in range(6):
        jobs = [*(each for each in jobs if not each.done), job(5)]
        engine.step([long, *jobs])
    assert long.done


def test_an_overflow_in_the_model_is_never_passed_on(job):
    with pytest.raises(UnusableOutput):
        EmbeddingEngine(Recorder(np.inf)).step([job(5)])


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.lists(st.integers(0, 700), min_size=1, max_size=20), min_size=1, max_size=6))
def test_a_batch_keeps_to_the_budget_and_serves_the_oldest(requests):
    works = [work(*lengths) for lengths in requests]
    batch = next_batch(works, BUDGET)
    lengths = [len(piece.window) for piece in batch]
    assert len(batch) == 1 or len(batch) * max(lengths) <= BUDGET
    assert len(batch) * max(lengths) - sum(lengths) <= BUDGET / 8
    assert any(piece.work is works[0] for piece in batch)


def test_a_step_that_raises_loses_nothing(job):
    each = job(9, 200)
    with pytest.raises(UnusableOutput):
        EmbeddingEngine(Recorder(np.inf)).step([each])
    assert (len(each.work.waiting), each.work.sums.any()) == (2, False)
