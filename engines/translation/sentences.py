"""Cuts prose into what a model can translate whole. Given two sentences, it tends to drop one."""

from collections.abc import Iterator

import regex
import sentencex

from engines.translation.languages import usual_tag
from engines.translation.literals import SLOT

ENCLOSING = regex.compile(r"[\p{Ps}\p{Pe}\"“”„«»]|(?<!\w)['‘’]|['‘’](?!\w)")
CLOSING = regex.compile(r"[\p{Pe}\p{Pf}\p{Pi}\"']+(?!\S)|[\p{Pe}\p{Pf}]*")
QUOTE_GOES_ON = regex.compile(r"[\s,—–-]*\p{Ll}")  # "Why?" she asked.
FALSE_STOP = regex.compile(
    r"""(?<=(?:\d|\b\p{L}{1,2})\.)\s*\p{Ll}  # an ordinal or an abbreviation: 29. rujna
      | (?<=\b\w{1,3}\.)\w                  # initials: U.S.
      | (?<=[၏၊])                           # the Burmese genitive and comma
    """,
    regex.VERBOSE,
)
# The Amharic full stop as often typed, the Khmer one, and Thai, where a space ends a sentence or a clause.
MISSED_STOP = regex.compile(r"፡፡|(?<!។ល)។(?!ល។)|\p{Thai}.{60,}?\p{Thai}(?=\ +\p{Thai}.{30})")

# Where to cut a sentence that has to be cut, best first.
CUTS = tuple(map(regex.compile, (r"[;:.!?…]\s+|[；：]|\s[-–—]\s+", r"[,،]\s+|[，、]", r"\s+", r"\X")))

# Models drop or add a quotation mark that has no partner, so those stay out of their sight.
MARK = regex.compile(r"[\p{Ps}\p{Pe}\"“”«»]")
BEFORE = regex.compile(rf"(?:\s|[.,;:!?]+\s|{SLOT.pattern}+\s*(?=\p{{Lu}}))*")
AFTER = regex.compile(rf"(?r)(?:(?<=\p{{Sentence_Terminal}})(?:\s|{SLOT.pattern})+)?\s*")


def split_sentences(text: str, language: str) -> Iterator[str]:
    """Pieces that add up to the text."""
    start = 0
    for stop in sorted({*_stops(text, language), *(found.end() for found in MISSED_STOP.finditer(text))}):
        closing = CLOSING.match(text, stop)
        if closing.end() > start and not (closing[0] and QUOTE_GOES_ON.match(text, closing.end())):
            yield text[start : closing.end()]
            start = closing.end()
    if text[start:]:
        yield text[start:]


def _stops(text: str, language: str) -> Iterator[int]:
    # sentencex keeps a quotation whole, however many sentences it holds, so it is shown none.
    bare = ENCLOSING.sub(" ", text)
    position = 0
    for sentence in sentencex.segment(usual_tag(language).partition("-")[0], bare):
        if sentence := sentence.strip():
            position = bare.index(sentence, position) + len(sentence)
            if not FALSE_STOP.match(text, position):
                yield position


def halve(text: str) -> tuple[str, str]:
    """Cut at the strongest break in the middle half, or between any two characters if it has none."""
    middle = len(text) // 2
    for cut in CUTS:
        if places := [found.end() for found in cut.finditer(text) if abs(found.end() - middle) < middle / 2]:
            middle = min(places, key=lambda place: abs(place - len(text) // 2))
            break
    return text[:middle], text[middle:]


def peel(text: str) -> tuple[str, str, str]:
    """Set apart what is around a sentence: spaces, emoji, and a lone quotation mark or bracket."""
    start = BEFORE.match(text).end()
    stop = max(start, AFTER.match(text).start())
    match [mark.start() for mark in MARK.finditer(text)]:
        case [place] if place == start:
            start += 1
        case [place] if place == stop - 1:
            stop -= 1
    return text[:start], text[start:stop], text[stop:]
