"""Puts each word into one alphabet. Latin and Cyrillic share shapes that no recogniser can tell apart."""

import re
from collections.abc import Sequence
from typing import Literal

Script = Literal["latin", "cyrillic"]

LATIN_TWINS = "aceiïopxyABCEHIÏKMOPTX"
CYRILLIC_TWINS = "асеіїорхуАВСЕНІЇКМОРТХ"
# The further pairs are alike only in some fonts, so they change only where other letters prove them wrong.
INTO = {
    "latin": str.maketrans(CYRILLIC_TWINS + "кпгиьмтнвУЅѕЈј", LATIN_TWINS + "knrubMTHBYSsJj"),
    "cyrillic": str.maketrans(LATIN_TWINS + "kmnrubY", CYRILLIC_TWINS + "ктпгиьУ"),
}
ALPHABETS: dict[Script, re.Pattern[str]] = {
    "latin": re.compile(f"(?![{LATIN_TWINS}])[a-zA-ZÀ-ɏ]"),
    "cyrillic": re.compile(f"(?![{CYRILLIC_TWINS}])[Ѐ-ӿ]"),
}
# Common English words that are made of twins alone, and are no common Ukrainian word.
ENGLISH = re.compile(
    "ace|apex|axe|cap|cape|cop|cope|copy|epic|expo|eye|ice|pace|pay|peace|pie|piece|pipe|pop"
    "|Box|Boy|Hey|Hope|Key|Map|May|Mix|Tax|Taxi|Tea|Topic|Toy|Type|Cap|Copy|Epic|Expo|Ice|Pay|Peace"
)
# An acronym with an ending, like SMSка, is two words.
WORD = re.compile(r"[A-Z]{2,}(?=[а-яіїє])|[^\W\d_]+(?:['’ʼ][^\W\d_]+)*")
SIGNS = {
    r"(?<=\d)З(?![^\W\d])|(?<![^\W\d])З(?=\d)|(?<=[а-яіїє] )З(?= [а-яіїєґ])": "3",
    r"(?<=\d)О(?![^\W\d])|(?<![^\W\d])О(?=\d)": "0",
    r"(?:\b[МХ][ое]|(?<=[Ѐ-ӿ] )N[oe°]|(?<=[Ѐ-ӿ], )N[oe°])(?= ?\d)": "№",
}


def repair(lines: Sequence[str]) -> list[str]:
    """The lines of a page. A word that fits both alphabets takes that of the words around it."""
    text = "\n".join(lines)
    for misreading, sign in SIGNS.items():
        text = re.sub(misreading, sign, text)
    scripts = [_script(word) for word in WORD.findall(text)]
    chosen = zip(scripts, _last_known(scripts), _last_known(scripts[::-1])[::-1], strict=True)

    def rewrite(word: re.Match[str]) -> str:
        own, earlier, later = next(chosen)
        if own:
            rewritten = word[0].translate(INTO[own])
            # What stays mixed was printed so, and half a repair would only spoil it.
            return (
                word[0] if all(alphabet.search(rewritten) for alphabet in ALPHABETS.values()) else rewritten
            )
        if ENGLISH.fullmatch(word[0].translate(INTO["latin"])):
            return word[0].translate(INTO["latin"])
        around = {script for script in (earlier, later) if script}
        return word[0].translate(INTO[around.pop() if len(around) == 1 else _as_read(word[0])])

    return WORD.sub(rewrite, text).split("\n") if lines else []


def _last_known(scripts: list[Script | None]) -> list[Script | None]:
    last = None
    return [last := script or last for script in scripts]


def _script(word: str) -> Script | None:
    """The alphabet that a word's own letters prove, if they do."""
    latin, cyrillic = (len(alphabet.findall(word)) for alphabet in ALPHABETS.values())
    if latin == cyrillic:
        return _as_read(word) if latin else None
    return "latin" if latin > cyrillic else "cyrillic"


def _as_read(word: str) -> Script:
    return "cyrillic" if 2 * len(re.findall("[Ѐ-ӿ]", word)) >= len(word) else "latin"
