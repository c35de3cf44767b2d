"""Which search a window gets: the cheapest that will do, and a dearer one only where the result is poor."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from engines.speech.whisper import Encoded, Reading, Search, Task, Whisper
from engines.speech.windows import Window

GREEDY = Search()
BEAM = Search(beams=5)
NO_REPEATS = Search(beams=5, forbid_repeats=3)
UNSURE_LOGPROB = -0.5

LOOP_RUN = 4  # tokens
LOOP_REPEATS = 20  # runs that have come before
SPOKEN_REPEATS_PER_SECOND = 6

# Whisper's own test for a window without speech.
SILENT_PROBABILITY = 0.6
SILENT_LOGPROB = -1
BRIEF_SECONDS = 1

RIVALS = 5
RIVAL_ODDS = 1 / 5  # against the likeliest language
FLUENCY_WEIGHT = 10


@dataclass(frozen=True)
class Question:
    """One window, ready for the decoder."""

    window: Window
    encoded: Encoded
    task: Task
    prompt: list[int]
    first_search: Search
    timed: bool


def spoken_language(whisper: Whisper, window: Window, encoded: Encoded) -> str:
    """Whisper's guess. A close call goes to the language in which the window reads most fluently."""
    guesses = whisper.guess_languages(encoded)[:RIVALS]
    rivals = {code: chance for code, chance in guesses if chance >= guesses[0][1] * RIVAL_ODDS}
    if len(rivals) == 1:
        return guesses[0][0]
    prompts = [whisper.prompt(Task(code), []) for code in rivals]
    decoded = whisper.decode([encoded] * len(rivals), prompts, GREEDY, window.seconds)
    readings = dict(zip(rivals, decoded, strict=True))

    def merit(code: str) -> tuple[bool, float]:
        fluency = readings[code].scores.avg_logprob
        return not loops(readings[code], window), math.log(rivals[code]) + FLUENCY_WEIGHT * fluency

    return max(rivals, key=merit)


def read(whisper: Whisper, questions: Sequence[Question]) -> list[Reading]:
    """The best reading of each window. Windows that need the same search get it in one batch."""
    tried: list[list[Reading]] = [[] for _ in questions]
    while batches := _next_batches(questions, tried):
        for (search, _), batch in batches.items():
            encoded, prompts = [questions[i].encoded for i in batch], [questions[i].prompt for i in batch]
            seconds = max(questions[i].window.seconds for i in batch)
            for index, reading in zip(batch, whisper.decode(encoded, prompts, search, seconds), strict=True):
                tried[index].append(reading)
    return [_best(readings, question.window) for question, readings in zip(questions, tried, strict=True)]


def loops(reading: Reading, window: Window) -> bool:
    """Repeats itself or never ends. Counted in tokens, since sound Hindi compresses as well as a loop."""
    tokens = reading.tokens
    runs = [tuple(tokens[start : start + LOOP_RUN]) for start in range(len(tokens) - LOOP_RUN + 1)]
    # Halving a window does no harm to what was truly said twice. Forbidding repeats does, so it takes more.
    allowed = len(runs) / 3 if window.divisible else SPOKEN_REPEATS_PER_SECOND * window.seconds
    return reading.cut_short or len(runs) - len(set(runs)) > max(LOOP_REPEATS, allowed)


def is_silent(reading: Reading, window: Window) -> bool:
    """A breath or a knock can pass for a brief voice, and Whisper then invents a phrase with confidence."""
    doubtful = reading.scores.avg_logprob < SILENT_LOGPROB or window.voiced_seconds < BRIEF_SECONDS
    wordless = not any(letter.isalnum() for letter in reading.text)
    return wordless or (doubtful and reading.scores.no_speech_prob > SILENT_PROBABILITY)


def _next_batches(
    questions: Sequence[Question], tried: Sequence[list[Reading]]
) -> dict[tuple[Search, int], list[int]]:
    batches = defaultdict(list)
    for index, (question, readings) in enumerate(zip(questions, tried, strict=True)):
        if search := _next_search(question, readings):
            batches[search, len(question.prompt)].append(index)
    return batches


def _next_search(question: Question, readings: list[Reading]) -> Search | None:
    if not readings:
        return question.first_search
    best, window = _best(readings, question.window), question.window
    if loops(best, window):
        remedies = [] if window.divisible else [BEAM, NO_REPEATS]
    elif is_silent(best, window):  # although the voice detector heard something
        remedies = [GREEDY]
    else:
        remedies = [BEAM] if best.search == GREEDY and best.scores.avg_logprob < UNSURE_LOGPROB else []
    return next((search for search in remedies if all(search != done.search for done in readings)), None)


def _best(readings: list[Reading], window: Window) -> Reading:
    """The latest that is sound."""
    return min(reversed(readings), key=lambda reading: (loops(reading, window), is_silent(reading, window)))
