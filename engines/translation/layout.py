"""Finds the running text among line breaks, indents, list marks and table rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import regex

from engines.translation.spacing import UNSPACED

LINE = regex.compile(
    r"""(?P<margin>(?:\h*>)*\h*)
        (?P<mark>(?:
            [•◦▪‣·●○■□]\h*
          | (?:[-*+–—] | \#{1,6} | \[[\ xX]\])\h+                                      # as in Markdown
          | \(?(?:(?:\d{1,3}(?:\.\d{1,3})*|[ivx]{1,4}|[a-z])[.)] | \p{L}\))\h+         # 1.  1.2)  iv.  (б)
        )*)
        (?P<text>[^\r\n\v\f\x85\u2028\u2029]*)
        (?P<end>\r\n|.|\Z)""",
    regex.VERBOSE | regex.DOTALL,
)
CELL_BORDER = regex.compile(r"(\t|\ {3,}|(?<!\S)\|(?!\S))")
SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\"'“]*$")
SMALL_LAST_WORD = regex.compile(r"(?<!\S)\p{Ll}{1,3}$")
BROKEN_WORD = regex.compile(r"\p{L}[-\xad]$")
CODE_FENCE = "```"

NARROWEST_COLUMN = 36  # characters; a wide one counts twice
LONGEST_GREETING = 3  # words


@dataclass(frozen=True)
class Block:
    text: str
    """One line, unwrapped."""
    is_prose: bool


@dataclass(frozen=True)
class Line:
    margin: str
    mark: str
    text: str
    end: str


def find_blocks(text: str) -> Iterator[Block]:
    """The whole text in order, less the line breaks that only wrap a sentence."""
    for index, part in enumerate(regex.split(rf"(?ms)(^\h*{CODE_FENCE}.*?\n\h*{CODE_FENCE})", text)):
        if index % 2:
            yield Block(part, False)
            continue
        for line in _unwrap([_line(found) for found in LINE.finditer(part)]):
            yield Block(line.margin + line.mark, False)
            for column, cell in enumerate(CELL_BORDER.split(line.text)):
                yield Block(cell, column % 2 == 0)
            yield Block(line.end, False)


def _line(found: regex.Match[str]) -> Line:
    text = found["text"].rstrip()
    return Line(found["margin"], found["mark"], text, found["text"].removeprefix(text) + found["end"])


def _unwrap(lines: list[Line]) -> Iterator[Line]:
    run = lines[:1]
    for above, below in pairwise(lines):
        if not _may_continue(above, below):
            yield from _join_wrapped(run)
            run = []
        run.append(below)
    yield from _join_wrapped(run)


def _may_continue(above: Line, below: Line) -> bool:
    return (
        bool(above.text and below.text)
        and not (below.mark or "#" in above.mark)
        and above.margin.count(">") == below.margin.count(">")
        and not (SENTENCE_END.search(above.text) or above.text.endswith(":"))
        and not (CELL_BORDER.search(above.text) or CELL_BORDER.search(below.text))
    )


def _join_wrapped(run: list[Line]) -> Iterator[Line]:
    """Lines with no full stop between them are one wrapped sentence, or else a list, an address or verse."""
    width = max(_width(line.text) for line in run)
    is_sentence = any(regex.search(r"[\p{Sentence_Terminal}:](?!\w)|[。！？]", line.text) for line in run)
    joined = run[0]
    for above, below in pairwise(run):
        if _is_wrapped(above.text, below.text, width, is_sentence):
            joined = Line(joined.margin, joined.mark, _join(joined.text, below.text), below.end)
        else:
            yield joined
            joined = below
    yield joined


def _is_wrapped(above: str, below: str, width: int, is_sentence: bool) -> bool:
    next_word = below[0] if UNSPACED.match(below) else below.split()[0]
    # Print is set by width rather than by count of characters, so a full line may fall a little short.
    is_full = _width(f"{above} {next_word}") > max(NARROWEST_COLUMN, 0.85 * width)
    if below[0].islower():
        is_greeting = above.endswith(",") and len(above.split()) <= LONGEST_GREETING
        return is_full or bool(BROKEN_WORD.search(above)) or (is_sentence and not is_greeting)
    return is_sentence and (is_full or bool(SMALL_LAST_WORD.search(above)))


def _join(above: str, below: str) -> str:
    if BROKEN_WORD.search(above):
        return (above[:-1] if below[0].islower() else above) + below
    return above + ("" if UNSPACED.match(above[-1]) and UNSPACED.match(below) else " ") + below


def _width(text: str) -> int:
    return len(text) + len(regex.findall(r"\p{East_Asian_Width=Wide}", text))
