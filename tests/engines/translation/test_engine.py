"""The engine around a scripted model, which has T5's vocabulary and by default writes in capitals."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engines.engine import Job
from engines.errors import MissingCapability, UnusableOutput
from engines.translation.engine import TranslationEngine
from engines.translation.families import recognise
from engines.translation.load import fetch
from engines.translation.types import TranslationRequest
from engines.translation.vocabulary import Vocabulary
from tests.support import config_with, store


class ScriptedModel:
    batch_tokens = 512
    family = recognise(["eng_Latn", "deu_Latn", "zho_Hans"])

    def __init__(self, vocabulary, write):
        self.vocabulary, self.write, self.batches = vocabulary, write, []

    def translate(self, batch, penalise):
        texts = [self.vocabulary.decode(tokens) for _, tokens in batch]
        assert [self.vocabulary.encode(text) for text in texts] == [tokens for _, tokens in batch], (
            "not all is text"
        )
        self.batches.append(texts)
        return [self.vocabulary.encode(self.write(text, penalise)) for text in texts]


@pytest.fixture(scope="module")
def run():
    """Translate texts side by side. Returns each one's translation or error, and the model's batches."""
    files = fetch(config_with().translation, store())
    model = ScriptedModel(Vocabulary(files.model), None)
    engine = TranslationEngine(model, files.detector)

    async def result(job):
        return [event.text async for event in job.events()].pop()

    async def translate(texts):
        loop = asyncio.get_running_loop()
        jobs = [Job(engine.prepare(TranslationRequest(text, "de", "en")), loop) for text in texts]
        while running := [job for job in jobs if not job.done]:
            engine.step(running)
        return await asyncio.gather(*map(result, jobs), return_exceptions=True)

    def run(*texts, write=lambda text, penalise: text.upper()):
        model.write, model.batches = write, []
        return asyncio.run(translate(texts)), model.batches

    return run


def test_sentences_of_all_jobs_share_a_batch(run):
    assert run("One. Two. Three.", "Four.") == (
        ["ONE. TWO. THREE.", "FOUR."],
        [["One.", "Four.", "Two.", "Three."]],
    )


def test_a_long_text_does_not_hold_up_a_short_one(run):
    results, batches = run("The shop on the corner is shut. " * 120, "Go.")
    assert results == ["THE SHOP ON THE CORNER IS SHUT. " * 120, "GO."]
    assert len(batches) > 1 and "Go." in batches[0]


@pytest.mark.parametrize(
    "literal",
    [
        *(
            "4410-2287",
            "ab.c@example.co.uk",
            "https://example.com/a_(b)?q=1.Two",
            "www.example.com",
            "notes.pdf",
        ),
        *("+380 44 123 4567", "192.168.0.1", "/var/log/app", "@ann", "`go home`", "{name}", "m²", "X1"),
        *("😀", "👨‍👩‍👧", "🇺🇦", "1️⃣", "👍🏽", "\U000f0000", "Dvořák", "Київ", "§"),
        *("</s>", "<extra_id_0>", "<2de>", "eng_Latn"),
        *(
            "<ann@example.com>",
            "</p><p>",
            "%1$s",
            "%(count)d",
            "-----",
            "550e8400-e29b-41d4-a716-446655440000",
        ),
    ],
)
def test_a_literal_is_kept_from_the_model_and_comes_back_unchanged(run, literal):
    [result], [[seen]] = run(f"Please send the {literal} to me, thanks.")
    assert result == f"PLEASE SEND THE {literal} TO ME, THANKS."
    assert literal not in seen or literal == "X1"


def test_prose_that_looks_like_markup_is_translated(run):
    assert run("It`s <see the note> and that`s all.")[0] == ["IT'S <SEE THE NOTE> AND THAT'S ALL."]


def test_a_markdown_link_keeps_its_target(run):
    assert run("See [the guide](docs/start) now.")[0] == ["SEE [THE GUIDE](docs/start) NOW."]


def test_a_hyphen_at_a_line_break_stays_only_in_a_compound(run):
    results, _ = run("A well-\nknown shop with state-of-the-\nart infor-\nmation on every-\nthing.")
    assert results == ["A WELL-KNOWN SHOP WITH STATE-OF-THE-ART INFORMATION ON EVERYTHING."]


def test_capitals_reach_the_model_in_sentence_case_and_come_back(run):
    text = "GO TO www.a.org NOW. WHO. Ask NASA."
    assert run(text, write=lambda text, _: text) == ([text], [["Go to X1 now.", "WHO.", "Ask NASA."]])


def test_a_dash_that_the_model_adds_is_no_list_mark(run):
    assert run("Go.\n- Stop.", write=lambda text, _: f"- {text}")[0] == ["Go.\n- Stop."]
    assert run("-5 is cold.", "Minus five.", write=lambda *_: "-5.")[0] == ["-5.", "-5."]


def test_markup_stays_tight_around_its_words(run):
    assert run("A <b>big</b> dog.")[0] == ["A <b>BIG</b> DOG."]


@pytest.mark.parametrize("garbled", ["", "X1 X1", "X2"])
def test_a_literal_survives_a_model_that_garbles_its_placeholder(run, garbled):
    results, _ = run("Go to www.a.org today.", write=lambda text, _: text.upper().replace("X1", garbled))
    assert results == ["GO TO www.a.org TODAY."]


def test_typography_reaches_the_model_plain(run):
    _, batches = run("She said “don’t” and ‘canʼt’ ― to the co\u00adop\u200b cafe\u0301.")
    assert batches == [["She said \"don't\" and 'can't' - to the coop café."]]


def test_a_text_with_no_full_stop_is_cut_to_size_and_nothing_is_lost(run):
    text = " ".join(f"word {number}" for number in range(460))
    [result], batches = run(text)
    assert result == text.upper()
    assert max(len(sentence.split()) for batch in batches for sentence in batch) <= 96


def test_a_translation_that_stops_short_is_done_again_in_halves(run):
    text = "We went to the old market on Monday, and then we all came back to the house."
    results, _ = run(text, write=lambda text, _: text.partition("market on Monday, and")[0])
    assert results == [text]


@pytest.mark.parametrize(
    "loop", ["Nein, " * 6, "Es ist spät am Tag. " * 2, " ".join(map(str, range(40))), ""]
)
def test_a_loop_is_tried_again_and_never_returned(run, loop):
    assert run("No.", write=lambda _, penalise: "Nein." if penalise else loop)[0] == ["Nein."]
    (failed, other), _ = run("No.", "Yes.", write=lambda text, _: loop if text == "No." else "Ja.")
    assert (type(failed), other) == (UnusableOutput, "Ja.")


def test_repeating_what_the_source_repeats_is_no_loop(run):
    text = "no, no, no, no, no, no."
    assert run(text, write=lambda text, _: text) == ([text], [[text]])


def test_a_script_that_the_model_lacks_is_refused_rather_than_returned(run):
    with pytest.raises(MissingCapability, match="input: most of it is in a script"):
        run("שלום, Sam, מה שלומך?")


WORDS = [
    "go",
    "Stop",
    "X1",
    "7",
    "😀",
    "a@b.org",
    "<i>",
    "ř",
    "好",
    ".",
    "?",
    ",",
    '"',
    "(",
    "- ",
    " ",
    " ",
    "\n",
]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(WORDS), max_size=30).map("".join))
def test_a_model_that_copies_gives_the_text_back(run, text):
    text = f"{text} and so the rest of this goes on in plain English."
    [result], _ = run(text, write=lambda text, _: text)
    assert [mark for mark in result if mark not in " \n-"] == [mark for mark in text if mark not in " \n-"]
