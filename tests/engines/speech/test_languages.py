import pytest
from faster_whisper.tokenizer import _LANGUAGE_CODES as CODES
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from engines.errors import InvalidInput
from engines.speech.languages import NAMES, whisper_language


def test_each_of_whispers_codes_names_itself():
    assert tuple(whisper_language(code, CODES) for code in CODES) == CODES


def test_the_names_are_whispers_and_can_be_sent_back():
    assert NAMES == LANGUAGES
    assert tuple(whisper_language(NAMES[code], CODES) for code in CODES) == CODES


@pytest.mark.parametrize(
    ("tag", "code"),
    {
        "EN": "en",
        "English": "en",
        "en-US": "en",
        "pt_BR": "pt",
        "ukr": "uk",
        "zh-Hant-TW": "zh",
        "cmn": "zh",
        "sr-Latn": "sr",
        "nb-NO": "no",
        "iw": "he",
        "jv": "jw",
        "fil": "tl",
    }.items(),
)
def test_other_spellings(tag, code):
    assert whisper_language(tag, CODES) == code


@pytest.mark.parametrize("tag", ["xx", "ua", "und", "zu", "Klingon", "<|en|>", "-", "x-", "українська"])
def test_a_refusal_lists_the_languages(tag):
    with pytest.raises(InvalidInput, match=r"^language: .* af, am, ar"):
        whisper_language(tag, CODES)
