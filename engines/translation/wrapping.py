"""Tells a line break that only wraps a sentence from one that the writer meant."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import regex

from engines.translation.literals import LITERAL
from engines.translation.sentences import split_sentences
from engines.translation.spacing import UNSPACED

CELL_BORDER = regex.compile(r"(\t|\ {3,}|(?<!\S)\|(?!\S))")
LAST_MARK = regex.compile(r"[\p{Sentence_Terminal}…:\p{Extended_Pictographic}][\p{Pe}\p{Pf}\p{M}\"'“*_]*$")
SENTENCE_MARK = regex.compile(r"\p{Sentence_Terminal}(?!\w)|[。！？]|:$")
RULE = regex.compile(r"[-=_*~\s]*")
FIELD = regex.compile(r"\p{Lu}[\w-]*\h?:(?!\S)")  # Subject: or Tel:
SMALL_LAST_WORD = regex.compile(r"\S\s+\S+\s+\p{Ll}{1,3}$")  # of three or more, unlike "Hi all"
BROKEN_WORD = regex.compile(r"(?r)(?P<start>[\w'’]+)[-‐\xad]$")
FIRST_WORD = regex.compile(r"[\w'’]*")

NARROWEST_COLUMN = 36  # characters; a wide one counts twice
LONGEST_GREETING = 3  # words


@dataclass(frozen=True)
class Line:
    margin: str
    mark: str
    text: str
    end: str


@dataclass(frozen=True)
class Unwrapper:
    language: str
    is_word: Callable[[str], bool]

    def unwrap(self, lines: list[Line]) -> Iterator[Line]:
        run = lines[:1]
        for above, below in pairwise(lines):
            if not self._may_continue(above, below):
                yield from self._join_wrapped(run)
                run = []
            run.append(below)
        yield from self._join_wrapped(run)

    def _may_continue(self, above: Line, below: Line) -> bool:
        return (
            not any(RULE.fullmatch(line.text) or CELL_BORDER.search(line.text) for line in (above, below))
            and not (below.mark or "#" in above.mark or FIELD.match(below.text))
            and above.margin.count(">") == below.margin.count(">")
            and (not LAST_MARK.search(above.text) or self._ends_in_abbreviation(above.text, below.text))
        )

    def _ends_in_abbreviation(self, above: str, below: str) -> bool:
        return (
            above.endswith(".")
            and _width(above) > NARROWEST_COLUMN
            and len(above) not in accumulate(map(len, split_sentences(f"{above} {below}", self.language)))
        )

    def _join_wrapped(self, run: list[Line]) -> Iterator[Line]:
        """Lines with no full stop between them are a wrapped sentence, or a list, an address or verse."""
        width = max(_width(line.text) for line in run)
        is_sentence = any(SENTENCE_MARK.search(line.text) for line in run)
        joined = run[0]
        for above, below in pairwise(run):
            if _is_wrapped(above.text, below.text, width, is_sentence):
                joined = replace(joined, text=self._join(joined.text, below.text), end=below.end)
            else:
                yield joined
                joined = below
        yield joined

    def _join(self, above: str, below: str) -> str:
        if broken := BROKEN_WORD.match(above):
            is_compound = self._is_compound(broken["start"], FIRST_WORD.match(below)[0])
            return (above if is_compound and above[-1] != "\xad" else above[:-1]) + below
        return above + ("" if UNSPACED.match(above[-1]) and UNSPACED.match(below) else " ") + below

    def _is_compound(self, start: str, end: str) -> bool:
        """Whether a hyphen would be there without the break too: well-known, 10-12, Anglo-Saxon."""
        if not (start[-1] + end[:1]).isalpha() or end.istitle():
            return True
        return self.is_word(start) and self.is_word(end) and not self.is_word(start + end)


def _is_wrapped(above: str, below: str, width: int, is_sentence: bool) -> bool:
    next_word = below[0] if UNSPACED.match(below) else below.split()[0]
    # Print is set by width rather than by count of characters, so a full line may fall a little short.
    is_full = _width(f"{above} {next_word}") > max(NARROWEST_COLUMN, 0.85 * width)
    is_broken = bool(BROKEN_WORD.match(above))
    if below[0].islower() and not LITERAL.fullmatch(below):  # an address is in lower case wherever it is
        is_greeting = above.endswith(",") and len(above.split()) <= LONGEST_GREETING
        return is_full or is_broken or (is_sentence and not is_greeting)
    return is_sentence and (is_full or is_broken or bool(SMALL_LAST_WORD.search(above)))


def _width(text: str) -> int:
    return len(text) + len(regex.findall(r"\p{East_Asian_Width=Wide}", text))
