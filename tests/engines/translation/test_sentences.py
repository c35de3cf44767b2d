import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engines.translation.sentences import halve, peel, split_sentences


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Hello, Sam.", " The shop is shut.", " Come on Friday."]),
        ("en-GB", ["Dr. Lee paid $3.50 at 5 p.m. today.", " Really?"]),
        ("en", ["He said: “Stop.", " Come back.”", ' "Why?" she asked.', " (It is late.", " Go.)"]),
        ("UK", ["Він живе на вул. Шевченка.", " «Так.", " Добре»."]),
        ("ukr", ["Він живе на вул. Шевченка."]),
        ("hr", ["Došao je 29. rujna u U.S.A. brodom.", " Otišao je."]),
        ("am", ["ሱቁ ተዘግቷል፡፡", " አርብ ኑ፡፡"]),
        ("km", ["ហាងបិទហើយ។", " Sam មកថ្ងៃសុក្រ ។", "ល្អ។"]),
        ("th", ["ร้านนี้ปิดทำการ" * 5, " " + "กรุณามาวันศุกร์" * 3 + " ขอบคุณ"]),
        ("zh-TW", ["他說：「好。", "走吧。」", "「不。」"]),
    ],
)
def test_splits(language, sentences):
    assert list(split_sentences("".join(sentences), language)) == sentences


@pytest.mark.parametrize(
    "halves",
    [
        ("It rained all day; ", "we, all of us, stayed"),
        ("If it rains, ", "we will all stay"),
        ("ab cd ", "ef gh"),
        ("好好", "好好"),
    ],
)
def test_halves_at_the_strongest_break(halves):
    assert halve("".join(halves)) == halves


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.text("aZ1.?!,\"'()“”«»。好 \xa0\U000f0001\u0301", max_size=40),
    st.sampled_from(["en", "uk", "ja", "xx"]),
)
def test_cutting_loses_nothing(text, language):
    assert "".join(split_sentences(text, language)) == "".join(halve(text)) == "".join(peel(text)) == text
