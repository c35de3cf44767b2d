import numpy as np
import pytest

from engines.speech.timing import longest_unread, placed_words, segmented
from engines.speech.types import Word
from engines.speech.windows import FRAME_TYPE, Window, frames_in


def window_of(seconds, pause=(0, 0)):
    frames = np.zeros(frames_in(seconds), FRAME_TYPE)
    frames["number"], frames["voice"] = np.arange(len(frames)), 1
    frames["voice"][frames_in(pause[0]) : frames_in(pause[1])] = 0
    return Window(frames)


def evenly(texts, seconds=0.3):
    return [Word(text, i * seconds, (i + 1) * seconds, 1, (i,)) for i, text in enumerate(texts)]


def segment_texts(text, seconds=0.3):
    words = evenly([f" {word}" for word in text.split()], seconds)
    return ["".join(word.text for word in segment).strip() for segment in segmented(words)]


@pytest.mark.parametrize(
    ("language", "pieces", "words"),
    [
        ("uk", [" з", "'єднання", ",", " будь", "-що", " –", " так"], [" з'єднання,", " будь-що –", " так"]),
        ("ja", ["電", "柱", "。", "に"], ["電", "柱。", "に"]),
        ("ja", ["だ", "。", "「", "はい", "」"], ["だ。", "「はい」"]),
        ("fr", [" dit", " :", " «", " oui", " »"], [" dit :", " « oui »"]),
    ],
)
def test_pieces_join_into_words(language, pieces, words):
    assert [word.text for word in placed_words(evenly(pieces), window_of(5), language)] == words


def test_a_word_gives_up_the_pause_before_it():
    [word] = placed_words([Word(" so", 0.9, 3.5, 1, ())], window_of(5, pause=(1, 3)), "en")
    assert (word.start, word.end) == pytest.approx((3, 3.5), abs=0.04)


def test_unread_speech_is_found_anywhere_but_a_pause_is_not_speech():
    assert longest_unread(evenly("abc", 1), window_of(10)) == pytest.approx(7, abs=0.1)
    assert longest_unread([Word("a", 0, 6, 1, ()), Word("b", 6, 7, 1, ())], window_of(7)) > 5.9
    assert longest_unread(evenly("abc", 1), window_of(10, pause=(3, 10))) == pytest.approx(1, abs=0.1)


def test_segments_are_sentences():
    sentences = ["Ask Mr. Hale at 5 p.m. today.", 'He said "why?"', "Nobody knew"]
    assert segment_texts(" ".join(sentences)) == sentences


def test_a_long_sentence_breaks_at_its_comma():
    halves = ["When the rain had stopped at last,", "we all went down to the river to look at the old boats."]
    assert segment_texts(" ".join(halves)) == halves


def test_text_without_punctuation_still_fits_subtitles():
    segments = segment_texts("la " * 60, seconds=0.5)
    assert " ".join(segments).split() == ["la"] * 60
    assert max(len(segment.split()) for segment in segments) <= 14
