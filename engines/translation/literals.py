"""Keeps from the model what it must not change, and what it could not write back.

Each literal becomes one private-use character, a slot, so that no later step can cut it in two.
The model sees the slots of a sentence as X1, X2 and so on, and copies them as it would a name.
"""

import unicodedata
from collections.abc import Callable
from itertools import count

import regex

from engines.translation.spacing import UNSPACED

FIRST_SLOT = 0xF0000
SLOT = regex.compile("[\U000f0000-\U000ffffd]")
SLOTS = regex.compile(f"({SLOT.pattern}+)")  # those that touch share a placeholder, and stay together
OPENS_WORD = regex.compile(rf"{SLOT.pattern}(?=\w)(?!{UNSPACED.pattern})")
CLOSES_WORD = regex.compile(rf"(?<=\w)(?<!{UNSPACED.pattern}){SLOT.pattern}")
# A model that writes another script may write the placeholder in it too.
PLACEHOLDER = regex.compile(r"[XХΧ](\d{1,3})(?!\d)")

_URL_TAIL = r"""(?:[^\s<>"()“”«»\u3000-\u303f\uff01-\uff65]|\([^\s()]*\))*(?<![.,;:!?'’\]…])"""
LITERAL = regex.compile(
    rf"""(?<!\w)`[^`]+`(?!\w)                                              # code
       | </?\w[\w:-]*(?:\s+[\w:-]+=[^<>]*)?\s*/?> | &\#?\w+;               # markup
       | (?<=\]\()[^\s()]+(?=\))                                           # where a Markdown link leads
       | [-=_*~+]{{4,}} | \.{{5,}}                                         # a rule, or leader dots
       | \{{\{{[^{{}}]*\}}\}} | \$?\{{\w*\}}                               # fields of a template
       | %(?:\d\$|\(\w+\))?(?:[sd]|\.\df)\b
       | (?i:(?:https?|ftp)://|www\.|mailto:){_URL_TAIL}
       | (?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+                          # a mail address
       | (?<![\w.-])[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*                      # a bare domain, or a file name
         \.(?:com|org|net|edu|gov|info|io|dev|app|eu|ua|uk|de|fr|pl|ro|ru
             |pdf|docx?|xlsx?|csv|txt|md|json|png|jpe?g|zip|py|js)\b(?:/{_URL_TAIL})?
       | (?<!\S)(?:~?/|[A-Z]:\\)[\w.-]+[/\\]{_URL_TAIL}                    # a path
       | (?<!\w)[@\#]\p{{L}}\w* | \b[A-Za-z0-9]+(?:_[A-Za-z0-9]+)+\b       # a handle, a tag, an identifier
       | (?:\+\d|\(\d{{3}}\))(?:[\ ()-]{{0,2}}\d){{6,}}                    # a telephone number
       | (?<![A-Za-z0-9])(?=(?:[A-Z/-]*[0-9]){{5}})                        # a reference number
         (?:[A-Z0-9]+(?:[-/][A-Z0-9]+)+|[A-Z]+[0-9][A-Z0-9]*|[0-9]{{7,}})(?![A-Za-z0-9])
       | \b(?=[a-f]*\d)[0-9a-f]{{7,}}(?:-[0-9a-f]{{4,}})*\b                # a hash, a UUID
       | \b\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?::\d+)?\b(?<!\.000)              # an IP address
       | [A-Za-z0-9]*[\p{{No}}]+                                           # 10² must not become 102
       | [A-Za-z0-9]*[XХΧ]\d+ | \p{{Co}}                                   # what looks like our own marks
       | (?:(?=[\p{{Extended_Pictographic}}\p{{Regional_Indicator}}]|.\ufe0f?\u20e3)\X)+  # emoji
    """,
    regex.VERBOSE,
)
# A word, or any other single character.
UNIT = regex.compile(rf"(?:(?!{UNSPACED.pattern})[\p{{L}}\p{{M}}\u200c\u200d])+|[^\s\p{{Co}}]\p{{M}}*")
INVISIBLE = regex.compile(r"[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
ACCENT_AS_APOSTROPHE = regex.compile(r"(?<=\p{L})[`´](?=\p{L})")

# Models learn from text whose quotes were made plain, and NLLB has no token for the curly ones.
PLAIN_QUOTES = str.maketrans("’‘‚‛ʼ“”„‟", "'''''\"\"\"\"")
# Used only where the model lacks the character.
STAND_INS = dict.fromkeys("‐‑‒–−", "-") | dict.fromkeys("—―", " - ") | dict.fromkeys("«»「」『』《》", '"')
STAND_INS |= {"‹": "'", "›": "'", "…": "...", "。": ".", "、": ","}


class Literals:
    """The literals of one request."""

    def __init__(self, can_spell: Callable[[str], bool]) -> None:
        self._can_spell = can_spell
        self._hidden: list[str] = []

    def hide(self, text: str) -> str:
        return str(LITERAL.sub(lambda literal: self._slot(literal[0]), text))

    def make_legible(self, text: str) -> str:
        """Leave nothing that the model would read as `<unk>`, or as a control token."""
        text = UNIT.sub(lambda unit: self._legible(unit[0]), plain(text))
        return " ".join(
            word if self._can_spell(SLOT.sub(" ", word)) else self._slot(self.restore(word))
            for word in text.split()
        )

    def restore(self, text: str) -> str:
        return str(SLOT.sub(lambda slot: self._hidden[ord(slot[0]) - FIRST_SLOT], text))

    def _legible(self, unit: str) -> str:
        return unit if self._can_spell(unit) else STAND_INS.get(unit) or self._slot(unit)

    def _slot(self, literal: str) -> str:
        self._hidden.append(literal)
        return chr(FIRST_SLOT + len(self._hidden) - 1)


def plain(text: str) -> str:
    """One spelling for text that looks the same."""
    text = ACCENT_AS_APOSTROPHE.sub("'", INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", text).translate(PLAIN_QUOTES)


def to_placeholders(text: str) -> str:
    numbers = count(1)
    apart = regex.sub(rf"(?<=\w)(?={SLOT.pattern})|(?<={SLOT.pattern})(?=\w)", " ", text)
    return str(SLOTS.sub(lambda _: f"X{next(numbers)}", apart))


def from_placeholders(translation: str, source: str) -> str | None:
    """The translation with the source's slots, or None unless it has each placeholder exactly once."""
    slots = SLOTS.findall(source)
    translation = SLOT.sub("", translation)
    if not slots:
        return translation
    if sorted(map(int, PLACEHOLDER.findall(translation))) != list(range(1, len(slots) + 1)):
        return None
    translation = PLACEHOLDER.sub(lambda placeholder: slots[int(placeholder[1]) - 1], translation)
    for slot in OPENS_WORD.findall(source):  # such as <b>, which was set apart only for the model
        translation = translation.replace(f"{slot} ", slot)
    for slot in CLOSES_WORD.findall(source):
        translation = translation.replace(f" {slot}", slot)
    return translation
