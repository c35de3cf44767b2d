import numpy as np
import pytest

from engines.chat.sampling import Sampler
from engines.chat.types import Sampling
from engines.errors import UnusableOutput

SHARES = np.array([0.1, 0.4, 0.05, 0.3, 0.15])
LOGITS = np.log(SHARES).astype(np.float32)


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({}, SHARES),
        ({"temperature": 0.5}, SHARES**2),
        ({"temperature": 0}, [0, 1, 0, 0, 0]),
        ({"top_k": 2}, [0, 4, 0, 3, 0]),
        ({"top_k": -1}, SHARES),
        ({"top_p": 0.8}, [0, 4, 0, 3, 1.5]),
        ({"top_p": 0}, [0, 1, 0, 0, 0]),
        ({"top_k": 3, "top_p": 0.8}, [0, 4, 0, 3, 0]),
        ({"min_p": 0.3}, [0, 4, 0, 3, 1.5]),
        ({"min_p": 1}, [0, 1, 0, 0, 0]),
        ({"logit_bias": {1: -100, 2: np.log(2)}}, [1, 0, 1, 3, 1.5]),
    ],
)
def test_draws_from_the_stated_distribution(settings, weights):
    sampler = Sampler(Sampling(**{"temperature": 1, "seed": 0} | settings))
    counts = np.bincount([sampler.pick(LOGITS.copy()) for _ in range(3000)], minlength=5)
    np.testing.assert_allclose(counts / 3000, np.divide(weights, np.sum(weights)), atol=0.03)
    assert not counts[np.equal(weights, 0)].any()


@pytest.mark.parametrize(
    ("settings", "picks"),
    [
        ({"presence_penalty": 0.5}, [1, 3, 1, 1]),
        ({"frequency_penalty": 0.6}, [1, 3, 1, 3, 4]),
        ({"repetition_penalty": 1.5}, [1, 3, 1, 1]),
    ],
)
def test_penalties_count_the_reply_so_far(settings, picks):
    sampler = Sampler(Sampling(temperature=0, **settings))
    for expected in picks:
        assert sampler.pick(LOGITS.copy()) == expected
        sampler.accept(expected)


def test_broken_logits_are_not_turned_into_text():
    with pytest.raises(UnusableOutput):
        Sampler(Sampling(temperature=0)).pick(np.full(5, np.nan, np.float32))
