from statistics import fmean

import pytest

from engines.translation.detector import Detector
from engines.translation.families import recognise
from engines.translation.literals import plain
from engines.translation.load import fetch_detector
from engines.translation.pairs import Pairs
from scripts.quality.translation import read_corpus, read_phrases
from tests.engines.translation.tiny_models import NLLB_CODES
from tests.support import shared_file, store


@pytest.fixture(scope="module")
def detect():
    detector = Detector(fetch_detector(store()), Pairs(recognise(NLLB_CODES)).reads)
    return lambda text, **context: detector.detect(plain(text), **context)


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        ("Добрий день", "uk"),
        ("Дякую", "uk"),
        ("ДЯКУЮ", "uk"),
        ("Il tuo account non è online", "it"),
        ("hi there", "en"),
        ("Hola", "es"),
        ("这个问题很难。", "zh"),
        ("這個問題很難。", "zh-Hant"),
        ("Ово је моја кућа и овде живим већ годинама.", "sr"),
    ],
)
def test_detects(detect, text, tag):
    assert detect(text) == tag


def test_only_clear_evidence_overrules_the_context(detect):
    assert [detect("Я тебе люблю", context=tag) for tag in ("uk", "ru")] == ["uk", "ru"]
    assert detect("Thank you very much", context="uk") == "en"


def test_short_phrases(detect):
    assert fmean(detect(text) == tag for tag, text in read_phrases("tuning")) >= 0.95


def test_news_sentences_in_every_language(detect):
    corpus = read_corpus(shared_file("data/text/parallel.jsonl"))
    assert fmean(detect(text).partition("-")[0] == tag for tag in corpus for text in corpus[tag]) >= 0.98
