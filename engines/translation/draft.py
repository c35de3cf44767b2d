"""One request's text on its way from one language to another."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import regex

from engines.errors import UnusableOutput
from engines.translation import capitals, faults, spacing
from engines.translation.literals import SLOTS, Literals, from_placeholders, plain, to_placeholders
from engines.translation.pairs import Pair
from engines.translation.sentences import halve, peel
from engines.translation.vocabulary import Vocabulary

LETTER = regex.compile(r"\p{L}")
OPENING_DASH = regex.compile(r"^\p{Pd}(?!\d)\s*")  # models add one to short lines; it reads as a list mark
LONGEST_SENTENCE = 96  # tokens; models begin to leave clauses out long before their positions run out


@dataclass(frozen=True, eq=False)
class Done:
    source: str
    translation: str


@dataclass(frozen=True, eq=False)
class Sentence:
    text: str
    tokens: list[str]
    pair: Pair
    has_looped: bool = False


class Draft:
    """A row of parts. Each sentence is replaced by its translation, or by smaller ones to try instead."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._parts: list[Done | Sentence] = []
        self.literals = Literals(vocabulary.can_spell)

    def keep(self, text: str) -> None:
        self._parts.append(Done(text, text))

    def add(self, text: str, pair: Pair) -> None:
        before, sentence, after = peel(text)
        legible = self.literals.make_legible(pair.before(sentence))
        self.keep(plain(before))
        self._parts += self._cut([legible], pair)
        self.keep(plain(after))

    def pending(self) -> list[Sentence]:
        return [part for part in self._parts if isinstance(part, Sentence)]

    def accept(self, sentence: Sentence, tokens: Sequence[str]) -> None:
        place = self._parts.index(sentence)
        self._parts[place : place + 1] = self._judge(sentence, tokens)

    def text(self) -> str:
        done = ((part.source, part.translation) for part in self._parts if isinstance(part, Done))
        return self.literals.restore(spacing.join(done))

    def _judge(self, sentence: Sentence, tokens: Sequence[str]) -> Iterable[Done | Sentence]:
        written = self._vocabulary.decode(tokens)
        if not OPENING_DASH.match(sentence.text):
            written = OPENING_DASH.sub("", written)
        translation = from_placeholders(written, sentence.text)
        unusable = faults.loops(sentence.tokens, tokens) or not any(map(str.isalnum, written))
        can_be_halved = min(len(sentence.text), len(sentence.tokens)) >= faults.SHORTEST_JUDGED
        if translation is None:
            return self._cut(SLOTS.split(sentence.text), sentence.pair)
        if (unusable or faults.falls_short(sentence.tokens, tokens)) and can_be_halved:
            return self._cut(halve(sentence.text), sentence.pair)
        if not unusable:
            translation = sentence.pair.after(translation)
            if capitals.is_shouted(sentence.text):
                translation = capitals.shout(translation, sentence.pair.target)
            return [Done(sentence.text, translation)]
        if not sentence.has_looped:
            return [replace(sentence, has_looped=True)]
        raise UnusableOutput(
            "the model repeated itself or fell silent on part of input, also when it tried again"
        )

    def _cut(self, texts: Iterable[str], pair: Pair) -> Iterator[Done | Sentence]:
        for text in texts:
            if not LETTER.search(text):
                yield Done(text, text)
                continue
            before, sentence, after = peel(text)
            tokens = self._encode(sentence, pair)
            yield Done(before, before)
            if len(tokens) > LONGEST_SENTENCE:
                yield from self._cut(halve(sentence), pair)
            else:
                yield Sentence(sentence, tokens, pair)
            yield Done(after, after)

    def _encode(self, sentence: str, pair: Pair) -> list[str]:
        shown = to_placeholders(sentence)
        if capitals.is_shouted(sentence):
            calm = to_placeholders(capitals.calm(sentence, pair.source))
            shown = calm if self._vocabulary.can_spell(calm) else shown
        return self._vocabulary.encode(shown)
