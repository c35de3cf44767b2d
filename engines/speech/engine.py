"""Transcribes the running jobs together, a few windows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from engines.engine import Engine, Job
from engines.errors import InvalidInput, MissingCapability
from engines.speech import decoding, timing
from engines.speech.audio import RATE, BadAudio, Wanted, read_audio
from engines.speech.decoding import Question
from engines.speech.languages import UNSPACED, whisper_language
from engines.speech.types import Segment, SpeechRequest, Transcript
from engines.speech.whisper import Encoded, Reading, Search, Task, Whisper
from engines.speech.windows import WINDOW_SECONDS, Cutter, Window

COLDEST = 0.01  # a lower temperature counts as none: dividing by it would overflow float16
LONGEST_WORD_SECONDS = 1.5
PHRASE_SECONDS = 0.6


@dataclass(frozen=True)
class Passage:
    """What one window says."""

    start: float
    text: str = ""
    segments: Sequence[Segment] = ()
    unread: Sequence[Window] = ()
    """The parts of the window to be heard again, each by itself."""


@dataclass
class Work:
    request: SpeechRequest
    language: str | None
    context: list[int]
    seconds: float
    cutter: Cutter
    windows: list[Window] = field(default_factory=list)
    """Cut, and still to be read."""
    passages: list[Passage] = field(default_factory=list)

    def transcript(self) -> Transcript:
        passages = sorted(self.passages, key=lambda passage: passage.start)
        space = "" if self.language in UNSPACED and not self.request.translate else " "
        text = space.join(passage.text for passage in passages if passage.text)
        segments = tuple(segment for passage in passages for segment in passage.segments)
        return Transcript(text, self.language, self.seconds, segments)


class SpeechEngine(Engine[SpeechRequest, Work, Transcript]):
    def __init__(
        self, whisper: Whisper, *, translates: bool, first_search: Search, windows_per_step: int
    ) -> None:
        self._whisper = whisper
        self._translates = translates and len(whisper.languages) > 1
        self._first_search = first_search
        self._windows_per_step = windows_per_step
        self.languages = whisper.languages

    def prepare(self, request: SpeechRequest) -> Work:
        return self.prepare_while(request, lambda: True)

    def prepare_while(self, request: SpeechRequest, wanted: Wanted) -> Work:
        if request.translate and not self._translates:
            raise MissingCapability(
                "translate: this model cannot translate; turbo, distil and .en models only transcribe"
            )
        language = whisper_language(request.language, self.languages) if request.language else None
        try:
            samples = read_audio(request.file, wanted)
        except BadAudio as error:
            raise InvalidInput(f"{request.file_field}: {error}") from None
        context = self._whisper.tokenize(request.prompt)
        return Work(request, language, context, len(samples) / RATE, Cutter(samples))

    def held_bytes(self, work: Work) -> int:
        return work.cutter.samples.nbytes

    def step(self, jobs: Sequence[Job[Work, Transcript]]) -> None:
        share = max(1, self._windows_per_step // len(jobs))
        for work in (job.work for job in jobs):
            for _ in range(share):  # and no more, or hours of silence would make one long step
                if len(work.windows) < share and not work.cutter.exhausted:
                    work.windows += work.cutter.advance()

        batch = [(job.work, window) for job in jobs for window in job.work.windows[:share]]
        for (work, window), passage in zip(batch, self._hear(batch), strict=True):
            work.windows.remove(window)
            work.windows[:0] = passage.unread
            work.passages.append(replace(passage, unread=()))

        for job in jobs:
            if job.work.cutter.exhausted and not job.work.windows:
                job.finish(job.work.transcript())

    def warm_up(self) -> None:
        Cutter(np.zeros(RATE, np.float16)).advance()
        [encoded] = self._whisper.encode([np.zeros(RATE, np.float32)])
        self._whisper.decode([encoded], [self._whisper.prompt(Task("en"), [])], decoding.GREEDY, seconds=0.1)

    def _hear(self, batch: Sequence[tuple[Work, Window]]) -> list[Passage]:
        if not batch:
            return []
        encodings = self._whisper.encode([window.sound() for _, window in batch])
        questions = [self._question(*item, encoded) for item, encoded in zip(batch, encodings, strict=True)]
        readings = decoding.read(self._whisper, questions)
        return [self._passage(*answer) for answer in zip(questions, readings, strict=True)]

    def _question(self, work: Work, window: Window, encoded: Encoded) -> Question:
        work.language = work.language or decoding.spoken_language(self._whisper, window, encoded)
        task = Task(work.language, work.request.translate)
        prompt = self._whisper.prompt(task, work.context)
        return Question(window, encoded, task, prompt, self._search(work), work.request.timed)

    def _search(self, work: Work) -> Search:
        if work.request.temperature >= COLDEST:
            return Search(temperature=work.request.temperature)
        # A window out of a longer recording lacks the text before it, and greedy then errs with confidence.
        return decoding.BEAM if work.seconds > WINDOW_SECONDS else self._first_search

    def _passage(self, question: Question, reading: Reading) -> Passage:
        """Whisper may loop, pass over a sentence or stop early. Alignment shows what it has really read."""
        window, start = question.window, question.window.time_of(0)
        silent = decoding.is_silent(reading, window)
        if silent or (window.divisible and decoding.loops(reading, window)):
            return Passage(start, unread=window.halves() if window.divisible else [])
        if not (window.divisible or question.timed):
            return Passage(start, reading.text)

        pieces = self._whisper.align(question.encoded, window.seconds, reading.tokens, question.task)
        unread = []
        if window.divisible:
            end = timing.end_of_reading(pieces, window)
            covered, rest = window[:end], window[end:]
            if not covered.voiced_seconds or timing.longest_unread(pieces, covered) > LONGEST_WORD_SECONDS:
                return Passage(start, unread=window.halves())
            if rest.voiced_seconds > PHRASE_SECONDS:
                unread = [rest]
        words = timing.placed_words(pieces, window, question.task.written) if question.timed else []
        segments = [Segment(group, start, reading.scores) for group in timing.segmented(words)]
        return Passage(start, reading.text, segments, unread)
