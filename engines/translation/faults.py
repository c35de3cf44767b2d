"""How to tell from its tokens that a translation has gone wrong."""

from collections.abc import Sequence

import numpy as np
import regex

SYLLABLE = regex.compile(r"\p{East_Asian_Width=Wide}")  # worth about three letters
SHORTEST_RATIO = 0.5
SHORTEST_JUDGED = 12  # tokens; below this, a translation may well be a single word


def longest_translation(source: Sequence[str]) -> int:
    return 3 * len(source) + 16


def loops(source: Sequence[str], translation: Sequence[str]) -> bool:
    return len(translation) > longest_translation(source) or _repeated(translation) > 4 + 2 * _repeated(
        source
    )


def falls_short(source: Sequence[str], translation: Sequence[str]) -> bool:
    """Some languages need many tokens and others many letters, so both measures have to agree."""
    return len(source) >= SHORTEST_JUDGED and all(
        measure(translation) < SHORTEST_RATIO * measure(source) for measure in (len, _letters)
    )


def _letters(tokens: Sequence[str]) -> int:
    text = "".join(tokens)
    return len(text) + 2 * len(SYLLABLE.findall(text))


def _repeated(tokens: Sequence[str]) -> int:
    """The longest stretch of tokens that only says again what came just before it."""
    row = np.array(tokens)
    longest = 0
    for period in range(1, len(row) // 2 + 1):
        stretch = max(map(len, (row[period:] == row[:-period]).tobytes().split(b"\0")))
        if stretch >= period:
            longest = max(longest, stretch)
    return longest
