"""When each word is spoken, and which words make a segment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from engines.speech.languages import UNSPACED
from engines.speech.types import Word
from engines.speech.windows import FRAME_SECONDS, PAUSE, Window, frames_in

SENTENCE_ENDS = tuple(".!?…。！？؟।")
CLAUSE_ENDS = tuple(",;:–—，、；：،")
OPENING_MARKS = tuple("«“‘„(（「『《¿¡")
CLOSING_MARKS = "\"'»”’)）」』》"
LONG_PAUSE = 1.0
# What a subtitle of two lines holds.
SEGMENT_SECONDS = 7
SEGMENT_CHARACTERS = 84


def end_of_reading(pieces: Sequence[Word], window: Window) -> int:
    """The frame where the phrase with the last word ends. Whisper has not read what comes after."""
    last_word_end = max((piece.end for piece in pieces if _is_spoken(piece)), default=0)
    return window.next_pause(frames_in(last_word_end))


def longest_unread(pieces: Sequence[Word], window: Window) -> float:
    """The most seconds of voice inside one aligned word, or after the last: speech that was passed over."""
    edges = [frames_in(time) for time in (0, *(piece.end for piece in pieces), window.seconds)]
    return max(window[start:end].voiced_seconds for start, end in pairwise(edges))


def placed_words(pieces: Sequence[Word], window: Window, language: str) -> list[Word]:
    """Whole words with times in the recording, from aligned pieces with times in the window."""
    words: list[Word] = []
    for piece in pieces:
        spoken = _is_spoken(piece)
        apart = piece.text.startswith(" ") or language in UNSPACED
        if not words or (apart and _is_spoken(words[-1]) and (spoken or piece.text.strip() in OPENING_MARKS)):
            words.append(piece)
        else:  # punctuation, or what follows a hyphen or an apostrophe
            word = words.pop()
            end, probability = word.end, word.probability
            if spoken:
                end, probability = piece.end, min(probability, piece.probability)
            words.append(
                Word(word.text + piece.text, word.start, end, probability, word.tokens + piece.tokens)
            )
    return [_placed(word, window) for word in words]


def segmented(words: Sequence[Word]) -> Iterator[tuple[Word, ...]]:
    """Sentences, with long ones split further at their most natural breaks."""
    first = 0
    for index, (word, following) in enumerate(pairwise(words), 1):
        if following.start - word.end > LONG_PAUSE or _ends_sentence(word, following):
            yield from _fitted(words[first:index])
            first = index
    if words:
        yield from _fitted(words[first:])


def _is_spoken(piece: Word) -> bool:
    return any(letter.isalnum() for letter in piece.text)


def _placed(word: Word, window: Window) -> Word:
    """Alignment gives each pause to a word beside it, so keep only the word's longest run of voice."""
    # The last frame may reach past the end of the recording.
    first, last = (min(frames_in(time), len(window) - 1) for time in (word.start, word.end))
    voiced = first + np.flatnonzero(window.voiced[first:last])
    if len(voiced):
        run = max(np.split(voiced, np.flatnonzero(np.diff(voiced) > PAUSE) + 1), key=len)
        first, last = int(run[0]), int(run[-1]) + 1
    start = window.time_of(first)
    return replace(word, start=round(start, 2), end=round(start + (last - first) * FRAME_SECONDS, 2))


def _ends_sentence(word: Word, following: Word) -> bool:
    text = word.text.strip().rstrip(CLOSING_MARKS)
    title = text.endswith(".") and text.istitle() and len(text) <= len("Mrs.")
    return text.endswith(SENTENCE_ENDS) and not title and not following.text.strip()[:1].islower()


def _fitted(words: Sequence[Word]) -> Iterator[tuple[Word, ...]]:
    characters = sum(len(word.text) for word in words)
    if len(words) == 1 or (
        words[-1].end - words[0].start <= SEGMENT_SECONDS and characters <= SEGMENT_CHARACTERS
    ):
        yield tuple(words)
        return

    def merit(index: int) -> float:
        pause = words[index].start - words[index - 1].end
        comma = words[index - 1].text.endswith(CLAUSE_ENDS)
        return pause + comma / 2 - 2 * abs(index / len(words) - 0.5)

    cut = max(range(1, len(words)), key=merit)
    yield from _fitted(words[:cut])
    yield from _fitted(words[cut:])
