import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from scripts.quality.translation import chrf, is_dropped, measure
from tests.support import config_with, serving, shared_file

PATH = "/v1/translations"


@pytest.fixture(scope="module")
def clients():
    with serving(config_with(translation={"threads": 1})) as clients:
        yield clients


@pytest.fixture(scope="module")
def translate(clients):
    def translate(text, target="de", **fields):
        response = clients.http.post(PATH, json={"input": text, "target_language": target, **fields})
        return response.raise_for_status().json()["text"]

    return translate


def test_the_official_client_gets_a_translation(clients):
    body = {"input": "The house is small.", "target_language": "de", "model": "ignored"}
    assert clients.sdk.post("/translations", body=body, cast_to=object) == {
        "object": "translation",
        "text": "Das Haus ist klein.",
        "source_language": "en",
        "target_language": "de",
    }


def test_tags_come_back_as_they_were_given(clients):
    body = {"input": "Thank you.", "source_language": "EN-us", "target_language": "fra"}
    answer = clients.http.post(PATH, json=body).json()
    assert (answer["source_language"], answer["target_language"]) == ("EN-us", "fra")
    assert "merci" in answer["text"].lower()


def test_every_sentence_is_translated(translate):
    text = translate("Hello, Sam. The shop is shut. Come on Friday.")
    assert all(word in text for word in ("Sam", "geschlossen", "Freitag"))


def test_paragraphs_and_lists_keep_their_shape(translate):
    text = "The house is small.\r\n\r\n- milk\r\n  2. bread\r\n"
    assert translate(text) == "Das Haus ist klein.\r\n\r\n- Milch\r\n  2. Brot\r\n"


def test_a_wrapped_sentence_is_translated_as_one(translate):
    assert translate("The shop will be\nshut on Friday.") == translate("The shop will be shut on Friday.")


@pytest.mark.parametrize(
    "literal", ["4410-2287", "https://example.com/a_b?x=1", "ann@example.com", "😀", "</s>"]
)
def test_a_literal_is_unchanged(translate, literal):
    assert translate(literal) == literal
    text = translate(f"We sent {literal} to you on Friday.")
    assert literal in text and "Freitag" in text


def test_capitals_get_the_same_translation(translate):
    assert translate("DO NOT OPEN THE DOOR") == translate("Do not open the door").upper()


def test_a_street_address_is_unchanged(translate):
    assert "221B Baker Street" in translate("He lives at 221B Baker Street with a friend.")


def test_typography_gives_the_same_translation(translate):
    assert translate("She said “it’s late” and itʼs cold.") == translate(
        "She said \"it's late\" and it's cold."
    )
    text = translate("The house — the old one – is small…")
    assert all(word in text for word in ("Haus", "alte", "klein")) and "unk" not in text


def test_4096_bytes_with_no_full_stop_are_all_translated(translate):
    numbers = [str(number) for number in range(101, 201)]
    text = " and ".join(f"the old man sold {number} red apples" for number in numbers)
    translation = translate(text.ljust(4096 - len(" on Friday")) + " on Friday")
    assert [number for number in numbers if number not in translation] == []
    assert "Freitag" in translation


@pytest.mark.parametrize(
    ("text", "target"), [("The  “shop” is\nshut.", "en-GB"), ("Добрий день", "uk"), (" \n", "de")]
)
def test_a_text_with_nothing_to_translate_comes_back_as_it_is(translate, text, target):
    assert translate(text, target) == text


def test_concurrent_requests_get_their_own_answers(translate):
    numbers = range(11, 23)
    with ThreadPoolExecutor(len(numbers)) as pool:
        texts = pool.map(translate, [f"I have {number} cats." for number in numbers])
    assert list(texts) == [f"Ich habe {number} Katzen." for number in numbers]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"input": "é" * 2048 + "a"}, "input: is 4,097 bytes in UTF-8; the limit is 4,096"),
        ({"input": ""}, "input: "),
        ({"input": ["Hello"]}, "input: "),
        ({"format": "html"}, "format: unknown key"),
        ({"target_language": None}, "target_language: Field required"),
        ({"target_language": "de\n"}, "target_language: should be a language tag"),
        ({"source_language": "eng_Latn"}, "source_language: should be a language tag"),
        (
            {"target_language": "xx"},
            "xx is not a language. The loaded model translates from en to de, fr, ro",
        ),
    ],
)
def test_bad_input_is_named(clients, fields, message):
    assert message in clients.refusal(PATH, json={"input": "Hello", "target_language": "de", **fields})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target_language": "uk"}, "target_language: uk"),
        ({"source_language": "fr"}, "source_language: fr"),
        ({"input": "Дякую"}, "source_language: uk (detected in input)"),
    ],
)
def test_a_pair_that_the_model_lacks_is_refused_with_those_it_has(clients, fields, cause):
    body = {"input": "Hi", "target_language": "de", **fields}
    message = clients.refusal(PATH, code="unsupported_model_capability", json=body)
    assert message == f"{cause} is not supported. The loaded model translates from en to de, fr, ro"


def test_quality(clients):
    [loaded] = [
        entry for entry in clients.http.get("/v1/capabilities").json()["data"] if entry["id"] == "translation"
    ]
    assert loaded["languages"] == ["de", "en", "fr", "ro"]
    figures = list(measure(clients.http, shared_file("data"), loaded | {"languages": ["en", "de"]}))
    assert [figure for figure in figures if not figure.met] == []
    assert {figure.name: figure.value for figure in figures}["chrF, en to de"] > 54


def test_the_metrics_can_fail():
    assert (chrf(["Das Haus"], ["Das Haus"]), chrf(["xyz"], ["Das Haus"])) == (100, 0)
    assert is_dropped("Das Haus ist klein.", "Es regnet heute.", "Das Haus ist klein.")


def test_serving_imports_no_converter(clients):
    script = """
import sys
from engines.loading import Loader
from engines.store import Store
from server.config import home, load_config
Loader("translation", load_config(small=True).translation, Store(home() / "models")).load()
sys.exit(", ".join({"torch", "transformers", "wordfreq"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
