import io

import gguf
import numpy as np
import pytest
import soundfile

from scripts.benchmark.inputs import Inputs
from scripts.benchmark.random_qwen import Q4_K, Q6_K, random_rows
from tests.support import shared_file


@pytest.fixture
def inputs():
    return Inputs(shared_file("data"), "seed")


def test_a_seed_gives_the_same_sentences_and_none_twice(inputs):
    sentences = inputs.sentences(1200)
    assert sentences == Inputs(shared_file("data"), "seed").sentences(1200)
    assert len(set(sentences)) == 1200


def test_a_scan_that_is_dealt_again_is_a_new_file(inputs):
    files, texts = zip(*(inputs.scan() for _ in range(12)), strict=True)
    assert len(set(texts)) < len(set(files)) == 12


def test_speech_is_as_long_as_asked(inputs):
    assert 2 < soundfile.info(io.BytesIO(inputs.speech()[0])).duration < 21
    assert 60 < soundfile.info(io.BytesIO(inputs.speech(60)[0])).duration < 85


@pytest.mark.parametrize("kind", [Q4_K, Q6_K])
def test_random_rows_are_centred_and_have_their_norms(kind):
    rows = gguf.dequantize(random_rows(kind, np.array([1, 0.1]), 2560, np.random.default_rng(0)), kind)
    assert np.linalg.norm(rows, axis=1) == pytest.approx([1, 0.1], rel=0.05)
    assert np.all(np.abs(rows.mean(axis=1)) < 0.1 * rows.std(axis=1))
