"""Puts each word into one alphabet. Latin and Cyrillic share shapes that no recogniser can tell apart."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

Script = Literal["latin", "cyrillic"]

LATIN_TWINS = "aceiïopxyABCEHIÏKMOPTX"
CYRILLIC_TWINS = "асеіїорхуАВСЕНІЇКМОРТХ"
# These are alike only in some fonts, so they change only inside a word of the other alphabet.
INTO = {
    "latin": str.maketrans(CYRILLIC_TWINS + "кпгиьмтнвУЅѕЈј", LATIN_TWINS + "knrubMTHBYSsJj"),
    "cyrillic": str.maketrans(LATIN_TWINS + "kmnrubY", CYRILLIC_TWINS + "ктпгиьУ"),
}
ALPHABETS: dict[Script, re.Pattern[str]] = {
    "latin": re.compile(f"(?![{LATIN_TWINS}])[a-zA-ZÀ-ɏ]"),
    "cyrillic": re.compile(f"(?![{CYRILLIC_TWINS}])[Ѐ-ӿ]"),
}
# Words that are made of twins alone, and mean something in one of the two languages only.
ENGLISH = """ace apex axe cap cape cop cope copy epic expo eye ice icy pace pay peace pie piece pipe pop
    bay bee box boy hey hip hope key map max may mix tax taxi tea tip too top topic toy type
    api bbc hp ibm ip it ok pc the to at be by each home make take time""".split()  # noqa: SIM905
WORD = re.compile(r"[^\W\d_]+(?:['’ʼ][^\W\d_]+)*")


def repair(lines: Sequence[str]) -> list[str]:
    """The lines of a page. A word that fits both alphabets takes that of the words around it."""
    text = "\n".join(lines)
    words = list(WORD.finditer(text))
    scripts = [_script(word[0]) for word in words]
    before = accumulate(scripts, lambda last, script: script or last)
    after = reversed(list(accumulate(reversed(scripts), lambda last, script: script or last)))
    chosen = iter(zip(scripts, before, after, strict=True))

    def rewrite(word: re.Match[str]) -> str:
        own, earlier, later = next(chosen)
        if own:
            return word[0].translate(INTO[own])
        if word[0].translate(INTO["latin"]).lower() in ENGLISH:
            return word[0].translate(INTO["latin"])
        around = {earlier, later} - {None}
        script = around.pop() if len(around) == 1 else _as_read(word[0])
        assert script
        return word[0].translate(INTO[script])

    return WORD.sub(rewrite, text).split("\n") if lines else []


def _script(word: str) -> Script | None:
    """The alphabet that a word's own letters prove, if they do."""
    latin, cyrillic = (len(alphabet.findall(word)) for alphabet in ALPHABETS.values())
    if latin and cyrillic:
        return _as_read(word)
    return "latin" if latin else "cyrillic" if cyrillic else None


def _as_read(word: str) -> Script:
    return "cyrillic" if 2 * len(re.findall("[Ѐ-ӿ]", word)) >= len(word) else "latin"
