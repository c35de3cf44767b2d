"""Serbian has two alphabets that match letter for letter, and most models know only the Cyrillic."""

import re

_LATIN = {"љ": "lj", "њ": "nj", "џ": "dž"} | dict(
    zip("абвгдђежзијклмнопрстћуфхцчш", "abvgdđežzijklmnoprstćufhcčš", strict=True)
)
_CYRILLIC = {latin: cyrillic for cyrillic, latin in _LATIN.items()}
_WORD = re.compile(r"\w+")


def to_latin(text: str) -> str:
    return _WORD.sub(lambda word: _respell(word[0], _LATIN), text)


def to_cyrillic(text: str) -> str:
    return _WORD.sub(lambda word: _respell(word[0], _CYRILLIC), text)


def _respell(word: str, alphabet: dict[str, str]) -> str:
    letters = re.findall("(?i)lj|nj|dž|.", word)
    if not all(letter.lower() in alphabet for letter in letters):
        return word  # a foreign word
    capital = str.upper if word.isupper() and len(word) > 1 else str.capitalize
    return "".join(alphabet[old] if old.islower() else capital(alphabet[old.lower()]) for old in letters)
