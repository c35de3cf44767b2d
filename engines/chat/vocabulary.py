"""Text to tokens and back, keeping a model's special tokens apart from text that merely spells them."""

import re
import threading
from collections.abc import Iterable
from functools import cache
from typing import Any

from llguidance import LLTokenizer

from engines.chat.llama import ModelFile

# Tokenising never joins across this character. It is a lone surrogate, which no decoded text can hold.
BREAK = "\ud800"
# Some of llama.cpp's tokenisers recurse once per character of a word, and a long one overflows the stack.
LONGEST_RUN = 4096
LONG_RUN = re.compile(rf"(?<!\S)\S{{{LONGEST_RUN},}}|(?<!\s)\s{{{LONGEST_RUN},}}")


class Vocabulary:
    def __init__(self, file: ModelFile) -> None:
        self._file = file
        self.size = file.token_count
        self.piece = cache(file.piece)
        self.bos_text, self.eos_text = (
            self._text(token) if token >= 0 else "" for token in (file.bos, file.eos)
        )

        added = dict(file.added_tokens())
        self.control = {token for token, is_control in added.items() if is_control}
        self.end_tokens = {token for token in added if file.ends_turn(token)} | ({file.eos} - {-1})
        spellings = {text: token for token in added if (text := self._text(token))}
        # What a grammar can name only by number: llguidance draws the same line.
        self.special = {
            text: token for text, token in spellings.items() if added[token] or text[0] + text[-1] == "<>"
        }
        self._special_pattern = _any_of(self.special)
        bracketed = (text for text in spellings if text[0] + text[-1] == "[]")
        self._markup_pattern = _any_of({*self.special, *bracketed})

        self._newline = file.tokenize("\n")
        self.leading_space = b"".join(map(self.piece, self._newline)).startswith(b" ")
        """Whether a reply's first token carries a space that is not part of the text."""
        self._grammar_tokenizer: LLTokenizer | None = None
        self._grammar_lock = threading.Lock()

    def as_text(self, value: Any) -> Any:
        """A JSON value whose strings are safe to tokenise: none can become a special token."""
        if isinstance(value, str):
            found = 1
            while found:  # again, in case one spelling overlaps another
                value, found = self._markup_pattern.subn(
                    lambda match: BREAK.join((match[0][0], match[0][1:])), value
                )
            return in_short_runs(value)
        if isinstance(value, dict):
            return {self.as_text(key): self.as_text(item) for key, item in value.items()}
        return [self.as_text(item) for item in value] if isinstance(value, list) else value

    def encode_prompt(self, text: str) -> list[int]:
        first, *rest = text.split(BREAK)
        tokens = self._file.tokenize(first)
        for part in rest:
            tokens += self.encode_continuation(part)
        if self._file.adds_bos and tokens[:1] != [self._file.bos]:
            tokens.insert(0, self._file.bos)
        return tokens

    def encode_continuation(self, text: str) -> list[int]:
        """Without the space that SentencePiece puts in front of a text."""
        if self.leading_space:
            tokens, lead = self._file.tokenize("\n" + text), len(self._newline)
            if tokens[:lead] == self._newline:
                return tokens[lead:]
        return self._file.tokenize(text)

    def split_special(self, text: str) -> list[str | int]:
        """Runs of plain text, and the special tokens between them."""
        parts = self._special_pattern.split(text)
        return [self.special[part] if index % 2 else part for index, part in enumerate(parts) if part]

    def grammar_tokenizer(self) -> LLTokenizer:
        """Made on first use: it takes up to a second, and many servers never need it."""
        with self._grammar_lock:
            if self._grammar_tokenizer is None:
                self._grammar_tokenizer = self._file.grammar_tokenizer(sorted(self.end_tokens))
            return self._grammar_tokenizer

    def _text(self, token: int) -> str:
        return self.piece(token).decode(errors="replace")


def in_short_runs(text: str) -> str:
    return LONG_RUN.sub(_in_pieces, text) if len(text) > LONGEST_RUN else text


def _in_pieces(run: re.Match[str]) -> str:
    text = run[0]
    return BREAK.join(text[start : start + LONGEST_RUN] for start in range(0, len(text), LONGEST_RUN))


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted((text for text in texts if len(text) > 1), key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
