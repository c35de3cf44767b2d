"""Models garble text in capitals, so they get it in sentence case, and their answer is raised again."""

import regex

LONGEST_ACRONYM = 3  # letters: a lone US or WHO is not "us" or "who"
DOTTED_I_LANGUAGES = ("tr", "az", "crh")  # where I pairs with ı, and İ with i
AFTER_FIRST_LETTER = regex.compile(r"(?<=^\P{L}*\p{L}).+")


def is_shouted(text: str) -> bool:
    """Capitals among letters that have no case, as in Chinese, are acronyms."""
    letters = [letter for letter in text if letter.isalpha()]
    return len(letters) > LONGEST_ACRONYM and all(map(str.isupper, letters))


def calm(text: str, language: str) -> str:
    dots = str.maketrans("Iİ", "ıi") if language in DOTTED_I_LANGUAGES else {}
    return str(AFTER_FIRST_LETTER.sub(lambda rest: rest[0].translate(dots).lower(), text))


def shout(text: str, language: str) -> str:
    return (text.replace("i", "İ") if language in DOTTED_I_LANGUAGES else text).upper()
