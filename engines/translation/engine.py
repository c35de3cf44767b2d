"""Translates the sentences of all running requests together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

from engines.engine import Engine, Job
from engines.errors import MissingCapability, UnusableOutput
from engines.translation.detector import Detector
from engines.translation.draft import LETTER, Draft, Sentence
from engines.translation.languages import same_language
from engines.translation.layout import Block, find_blocks
from engines.translation.literals import plain
from engines.translation.model import Model
from engines.translation.pairs import Pair, Pairs
from engines.translation.sentences import split_sentences
from engines.translation.types import Translation, TranslationRequest
from engines.translation.wrapping import Unwrapper


@dataclass(frozen=True)
class Work:
    draft: Draft
    source: str | None
    unchanged: str | None
    """The text as it came, wrapped lines and all, when none of it needs translating."""


TranslationJob = Job[Work, Translation]


class TranslationEngine(Engine[TranslationRequest, Work, Translation]):
    def __init__(self, model: Model, detector_folder: Path) -> None:
        self._model = model
        self._pairs = Pairs(model.family)
        self._detector = Detector(detector_folder, self._pairs.reads)
        self.languages = self._pairs.languages

    def prepare(self, request: TranslationRequest) -> Work:
        self._pairs.check("target_language", request.target)
        if request.source:
            self._pairs.check("source_language", request.source)
        draft = Draft(self._model.vocabulary)
        blocks = [
            Block(draft.literals.hide(block.text), block.is_prose)
            for block in self._find_blocks(request.text)
        ]
        prose = plain(" ".join(block.text for block in blocks if block.is_prose))
        source = request.source or (self._detector.detect(prose) if LETTER.search(prose) else None)
        if source:
            self._fill(draft, blocks, request, source)
            if not same_language(source, request.target):
                self._check_script(prose)
        return Work(draft, source, None if draft.pending() else request.text)

    def step(self, jobs: Sequence[TranslationJob]) -> None:
        if batch := _choose(jobs, self._model.batch_tokens):
            translations = self._model.translate(
                [(sentence.pair.prompt, sentence.tokens) for _, sentence in batch],
                penalise=batch[0][1].has_looped,
            )
            for (job, sentence), tokens in zip(batch, translations, strict=True):
                try:
                    job.work.draft.accept(sentence, tokens)
                except UnusableOutput as error:
                    job.fail(error)
        for job in jobs:
            if not job.done and not job.work.draft.pending():
                job.finish(Translation(job.work.unchanged or job.work.draft.text(), job.work.source))

    def warm_up(self) -> None:
        family = self._model.family
        prompt = family.prompt(next(iter(family.sources)), next(iter(family.targets)))
        self._model.translate([(prompt, self._model.vocabulary.encode("Yes"))])

    def _find_blocks(self, text: str) -> Iterator[Block]:
        language = self._detector.detect(plain(text))  # rough: code and broken words are still in it
        return find_blocks(
            text, Unwrapper(language, lambda word: self._detector.knows(plain(word), language))
        )

    def _check_script(self, prose: str) -> None:
        letters = Counter(LETTER.findall(prose))
        known = sum(count for letter, count in letters.items() if self._model.vocabulary.can_spell(letter))
        if known < letters.total() / 2:
            raise MissingCapability("input: most of it is in a script that the loaded model cannot read")

    def _fill(self, draft: Draft, blocks: list[Block], request: TranslationRequest, source: str) -> None:
        pairs = {source: self._pairs.find(source, request.target, detected=not request.source)}

        def pair_for(sentence: str) -> Pair | None:
            """Mail and chat change language as they go, so each sentence is looked at too."""
            language = request.source or self._detector.detect(plain(sentence), context=source)
            if language not in pairs:
                try:
                    pairs[language] = self._pairs.find(language, request.target)
                except MissingCapability:
                    pairs[language] = pairs[source]
            return pairs[language]

        for block in blocks:
            for piece in split_sentences(block.text, source) if block.is_prose else [block.text]:
                if block.is_prose and LETTER.search(piece) and (pair := pair_for(piece)):
                    draft.add(piece, pair)
                else:
                    draft.keep(piece)


def _choose(jobs: Sequence[TranslationJob], batch_tokens: int) -> list[tuple[TranslationJob, Sentence]]:
    """One sentence from each job in turn, so that a long text cannot hold up a short one."""
    queues = ([(job, sentence) for sentence in job.work.draft.pending()] for job in jobs if not job.done)
    waiting = [entry for entry in chain.from_iterable(zip_longest(*queues)) if entry]
    # The penalty holds for a whole batch, so second tries get one of their own.
    waiting = [entry for entry in waiting if entry[1].has_looped] or waiting
    longest = 0
    for size, (_, sentence) in enumerate(waiting):
        longest = max(longest, len(sentence.tokens))
        if (size + 1) * longest > batch_tokens:
            return waiting[:size]
    return waiting
