"""The engine's choices, mostly with a scripted model in Whisper's place."""

import asyncio
from types import SimpleNamespace

import numpy as np
import pytest
from faster_whisper import decode_audio

from engines.engine import Job
from engines.errors import Unavailable
from engines.speech.decoding import BEAM, GREEDY, NO_REPEATS
from engines.speech.engine import SpeechEngine
from engines.speech.load import fetch
from engines.speech.types import Scores, SpeechRequest, Word
from engines.speech.whisper import Reading, Whisper
from scripts.quality.sounds import RATE, joined, wav
from tests.engines.speech.voices import SENTENCE, spoken
from tests.support import config_with, shared_file, store

LOOP = "again " * 100


class ScriptedWhisper:
    """`script(call)` gives the text for a window, or the text and its log probability."""

    languages = ("en", "uk", "ru")

    def __init__(self, script, guesses=(("en", 1),), no_speech=0):
        self.script, self.guesses, self.no_speech = script, list(guesses), no_speech
        self.encoded, self.searches = [], []

    def tokenize(self, text):
        return text.split()

    def prompt(self, task, context):
        return [*context, task.spoken]

    def encode(self, sounds):
        self.encoded.append(len(sounds))
        return [len(sound) / RATE for sound in sounds]

    def guess_languages(self, encoded):
        return self.guesses

    def decode(self, encoded, prompts, search, seconds):
        assert len({len(prompt) for prompt in prompts}) == 1
        self.searches.append((search, len(encoded)))
        return [self._reading(length, p[-1], search) for length, p in zip(encoded, prompts, strict=True)]

    def align(self, encoded, seconds, tokens, task):
        if tokens == ["hasty"]:  # one word for the whole window
            return [Word(" hasty", 0, seconds, 1, ())]
        if tokens == ["early"]:
            seconds = len(spoken()) / RATE - 0.5
        return [Word(" word", start, start + 0.5, 1, ()) for start in np.arange(0, seconds, 0.5)]

    def _reading(self, seconds, language, search):
        answer = self.script(SimpleNamespace(seconds=seconds, language=language, search=search))
        text, logprob = (answer, 0) if isinstance(answer, str) else answer
        return Reading(search, text.split(), text, Scores(0, logprob, 1, self.no_speech), cut_short=False)


@pytest.fixture
def loop():
    loop = asyncio.new_event_loop()
    yield loop
    loop.close()


def sentences(count):
    return joined([spoken()] * count, [0.6])


def start(loop, whisper, *sounds):
    engine = SpeechEngine(whisper, translates=True, first_search=GREEDY, windows_per_step=4)
    return engine, [Job(engine.prepare(SpeechRequest(wav(sound))), loop) for sound in sounds]


def transcribe(loop, whisper, sound):
    engine, [job] = start(loop, whisper, sound)
    while not job.done:
        engine.step([job])
    return job.work.transcript()


def test_a_short_job_shares_a_batch_with_a_long_one_and_ends_first(loop):
    whisper = ScriptedWhisper(lambda call: "text")
    engine, jobs = start(loop, whisper, sentences(60), spoken())
    engine.step(jobs)
    assert [job.done for job in jobs] == [False, True]
    assert whisper.encoded == [3]


@pytest.mark.parametrize(("count", "searches"), [(7, [(GREEDY, 1)]), (10, [(BEAM, 2)])])
def test_a_recording_of_several_windows_gets_beam_search_in_one_batch(loop, count, searches):
    whisper = ScriptedWhisper(lambda call: "text")
    transcribe(loop, whisper, sentences(count))
    assert whisper.searches == searches


def test_a_step_that_raises_loses_nothing(loop):
    expected = transcribe(loop, ScriptedWhisper(lambda call: f"{call.seconds}"), sentences(15)).text
    whisper = ScriptedWhisper(lambda call: 1 / 0)
    engine, jobs = start(loop, whisper, sentences(15))
    with pytest.raises(ZeroDivisionError):
        engine.step(jobs)
    whisper.script = lambda call: f"{call.seconds}"
    engine.step(jobs)
    assert jobs[0].work.transcript().text == expected


def test_only_the_unsure_window_gets_beam_search_and_none_is_encoded_again(loop):
    whisper = ScriptedWhisper(
        lambda call: ("sure", 0) if call.seconds < 6 else (f"{call.search.beams}", -0.8)
    )
    engine, jobs = start(loop, whisper, spoken(), sentences(3))
    engine.step(jobs)
    assert [job.work.transcript().text for job in jobs] == ["sure", "5"]
    assert (whisper.encoded, whisper.searches) == ([2], [(GREEDY, 2), (BEAM, 1)])


@pytest.mark.parametrize("bad", [LOOP, "— — —"])
def test_a_worse_beam_does_not_replace_the_greedy_reading(loop, bad):
    whisper = ScriptedWhisper(lambda call: bad if call.search == BEAM else ("unsure", -0.8))
    assert transcribe(loop, whisper, spoken()).text == "unsure"


@pytest.mark.parametrize("bad", [LOOP, "hasty", "..."])
def test_a_window_that_fails_is_heard_in_halves_and_in_order(loop, bad):
    answers = iter([bad, "one", "two", "three"])
    whisper = ScriptedWhisper(lambda call: next(answers) if call.search == BEAM else bad)
    assert transcribe(loop, whisper, sentences(10)).text == "two three one"


def test_the_speech_after_an_early_end_is_heard_next(loop):
    whisper = ScriptedWhisper(lambda call: "early" if call.seconds > 6 else "late")
    assert transcribe(loop, whisper, sentences(3)).text == "early early late"


@pytest.mark.parametrize(("text", "expected"), [("Yes", ""), (SENTENCE, "Thank you.")])
def test_whispers_doubt_that_anyone_speaks_counts_only_against_a_brief_voice(loop, text, expected):
    whisper = ScriptedWhisper(lambda call: ("Thank you.", -0.3), no_speech=0.8)
    transcript = transcribe(loop, whisper, spoken(text))
    assert (transcript.language, transcript.text) == ("en", expected)


def test_a_short_window_that_keeps_looping_is_forbidden_to_repeat(loop):
    whisper = ScriptedWhisper(lambda call: "once" if call.search == NO_REPEATS else LOOP)
    assert transcribe(loop, whisper, spoken()).text == "once"


def test_repeats_that_fit_the_time_are_believed(loop):
    assert transcribe(loop, ScriptedWhisper(lambda call: "one two " * 6), spoken()).text == "one two " * 6


@pytest.mark.parametrize(("chance", "language"), [(0.3, "uk"), (0.01, "ru")])
def test_a_close_call_between_languages_goes_to_the_fluent_one(loop, chance, language):
    guesses = [("ru", 1 - chance), ("uk", chance)]
    whisper = ScriptedWhisper(lambda call: ("text", 0 if call.language == "uk" else -0.8), guesses)
    assert transcribe(loop, whisper, spoken()).language == language


def test_speech_after_the_real_models_early_end_is_recovered(loop):
    """Greedy whisper-base stops after the first of these three clips."""
    names = ["1998-15444-0004", "2033-164914-0000", "2033-164914-0001"]
    clips = [decode_audio(str(shared_file(f"data/speech/en/librispeech-{name}.flac"))) for name in names]
    whisper = Whisper(fetch(config_with(speech={}).speech, store()), "cpu", 1)
    text = transcribe(loop, whisper, joined(clips, [1, 0, 4])).text
    assert "spilling its contents" in text
    assert "folks are all sleeping" in text
    assert text.endswith("he is the reciter.")


def test_a_recording_weighs_its_samples_and_is_not_decoded_for_nobody(loop):
    engine, [job] = start(loop, ScriptedWhisper(lambda call: "text"), spoken())
    assert engine.held_bytes(job.work) == 2 * len(spoken())
    with pytest.raises(Unavailable):
        engine.prepare_while(job.work.request, lambda: False)
