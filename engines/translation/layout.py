"""Finds the running text among line breaks, indents, list marks and table rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from engines.translation.wrapping import CELL_BORDER, Line, Unwrapper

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
FENCED_CODE = regex.compile(r"(?ms)(^\h*```.*?\n\h*```|^\h*~~~(?!~).*?\n\h*~~~)")


@dataclass(frozen=True)
class Block:
    text: str
    """One line, unwrapped."""
    is_prose: bool


def find_blocks(text: str, unwrapper: Unwrapper) -> Iterator[Block]:
    """The whole text in order, less the line breaks that only wrap a sentence."""
    for index, part in enumerate(FENCED_CODE.split(text)):
        if index % 2:
            yield Block(part, False)
            continue
        for line in unwrapper.unwrap([_line(found) for found in LINE.finditer(part)]):
            yield Block(line.margin + line.mark, False)
            for column, cell in enumerate(CELL_BORDER.split(line.text)):
                yield Block(cell, column % 2 == 0)
            yield Block(line.end, False)


def _line(found: regex.Match[str]) -> Line:
    text = found["text"].rstrip()
    return Line(found["margin"], found["mark"], text, found["text"].removeprefix(text) + found["end"])
