"""Spaces between pieces of text, in scripts that have them and scripts that do not."""

from collections.abc import Iterable

import regex

UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー\u3000-\u303f\uff01-\uff65]"
)
NEEDS_SPACE = regex.compile(r"[^\s\p{Ps}\p{Pi}][^\s\p{Pe}\p{Pf}.,;:!?]")
SPACE_AFTER_WIDE_STOP = regex.compile(r"(?<=[。！？，]) (?=\S)")


def join(pieces: Iterable[tuple[str, str]]) -> str:
    """Join the translations of (source, translation) pairs, spaced as the translations' script needs."""
    text = last_source = ""
    for source, translation in pieces:
        if text and translation and source and _is_unspaced(last_source[-1] + source[0]):
            edges = text[-1] + translation[0]
            if not _is_unspaced(edges) and NEEDS_SPACE.match(edges):
                text += " "
        text += translation
        last_source = source or last_source
    return str(SPACE_AFTER_WIDE_STOP.sub("", text))


def _is_unspaced(characters: str) -> bool:
    return bool(UNSPACED.search(characters))
