"""Makes one line out of its readings in several languages."""

import re
from collections.abc import Container, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

# In confidence:
SWITCH_COST = 0.12
KNOWN_BONUS = 0.2
COMMON_BONUS = 0.3
STRANGER_COST = 0.3
CLEAR = 0.88

# Short words that have a double in the other alphabet: та and Ta, on and оп.
COMMON = re.compile(r"(?:[зйув]|за|та|на|не|по|до|це|ці|що|про|неї|of|on|in|an|to|by|no|for|the)\W?")
SIGNS = frozenset("%+=$€£#&@*<>[]°—")


class Word(NamedTuple):
    text: str
    confidence: float
    left: int
    right: int
    known: bool
    """Whether the language's dictionary has it."""


def confidence(words: Sequence[Word]) -> float:
    letters = sum(len(word.text) for word in words)
    return sum(len(word.text) * word.confidence for word in words) / letters if words else 0.0


def is_clear(words: Sequence[Word]) -> bool:
    """Whether no other language could read a line better."""
    return bool(words) and all(word.known and word.confidence >= CLEAR for word in words)


def proves_language(words: Sequence[Word]) -> bool:
    return any(word.known and word.confidence >= CLEAR and _letters(word) >= 4 for word in words)


def blend(versions: Mapping[int, list[Word]], proven: Container[int]) -> list[Word]:
    """The likeliest words of a line, with few changes of language. A tie goes to the first language."""
    paths: dict[int, tuple[float, list[Word]]] = dict.fromkeys(versions, (0, []))  # the best to end in each
    for stretch in _stretches(versions):
        if not any(_letters(word) for words in stretch.values() for word in words):
            stretch = dict.fromkeys(stretch, max(stretch.values(), key=_figure_score))
        best_score, best_words = max(paths.values(), key=itemgetter(0))
        for language, words in stretch.items():
            score, earlier = max(paths[language], (best_score - SWITCH_COST, best_words), key=itemgetter(0))
            paths[language] = (score + _score(words, language in proven), earlier + words)
    return max(paths.values(), key=itemgetter(0))[1]


def _score(words: list[Word], proven: bool) -> float:
    """Any shapes read as something in any alphabet, so a language must earn its doubtful words."""
    score = confidence(words)
    if proven and len(words) == 1 and score >= CLEAR and COMMON.fullmatch(words[0].text):
        return score + COMMON_BONUS
    # A dictionary has nearly every pair of letters, so a short word in it shows little.
    known = min((word.known * min(1, _letters(word) / 4) ** 2 for word in words), default=0)
    return score + KNOWN_BONUS * known - STRANGER_COST * (not proven and score < CLEAR)


def _figure_score(words: list[Word]) -> float:
    """Figures belong to no language, but the Ukrainian model lacks most signs: it reads 14% as 1496."""
    return confidence(words) + KNOWN_BONUS * any(SIGNS.intersection(word.text) for word in words)


def _letters(word: Word) -> int:
    return sum(map(str.isalpha, word.text))


def _stretches(versions: Mapping[int, list[Word]]) -> list[dict[int, list[Word]]]:
    """The line, cut wherever all languages see a space, with each one's words in each stretch."""
    stretches: list[dict[int, list[Word]]] = []
    reached = -1
    placed = [(word, language) for language, words in versions.items() for word in words]
    for word, language in sorted(placed, key=lambda pair: pair[0].left):
        if word.left > reached:
            stretches.append({language: [] for language in versions})
        stretches[-1][language].append(word)
        reached = max(reached, word.right)
    return stretches
