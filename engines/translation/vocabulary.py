"""Text to a model's tokens and back."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from engines.errors import LoadError

# SentencePiece comes first: it loads faster than the same tokenizer as JSON, and in less memory.
TOKENIZER_FILES = ("*.model", "tokenizer.json")
VOCABULARY_FILES = ("shared_vocabulary.json", "shared_vocabulary.txt")

CONTROL_TOKEN = re.compile(r"<(?!0x)[/\w]+>|__\w+__|[a-z]{3}_[A-Z][a-z]{3}|madeupword\w+")


def find_tokenizer(folder: Path) -> Path:
    return _find(folder, TOKENIZER_FILES)


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        listing = _find(folder, VOCABULARY_FILES)
        content = listing.read_bytes().decode()
        tokens: list[str] = json.loads(content) if listing.suffix == ".json" else re.split("\r?\n", content)
        self.control_tokens = [token for token in tokens if CONTROL_TOKEN.fullmatch(token)]
        self._text_tokens = frozenset(tokens).difference(self.control_tokens)
        self._split, self._join = _load_tokenizer(find_tokenizer(folder))

    def encode(self, text: str) -> list[str]:
        return [token for piece in self._split(text) for token in self._respell(piece)]

    def decode(self, tokens: Sequence[str]) -> str:
        return self._join([token for token in tokens if token in self._text_tokens]).strip()

    def can_spell(self, text: str) -> bool:
        """Whether the model would see this as text, with no unknown token and no control token."""
        return self._text_tokens.issuperset(self.encode(text))

    def _respell(self, piece: str) -> list[str]:
        """M2M-100's tokenizer has pieces that the model lacks, such as "▁perhaps". Shorter ones do."""
        if piece in self._text_tokens or CONTROL_TOKEN.fullmatch(piece):
            return [piece]
        tokens = []
        while piece:
            starts = (piece[:length] for length in range(min(len(piece), 16), 0, -1))
            tokens.append(next((start for start in starts if start in self._text_tokens), piece[0]))
            piece = piece.removeprefix(tokens[-1])
        return tokens


def _find(folder: Path, patterns: Sequence[str]) -> Path:
    for pattern in patterns:
        for path in sorted(folder.glob(pattern)):
            return path
    raise LoadError(f"the model has no {' or '.join(patterns)}")


def _load_tokenizer(path: Path) -> tuple[Callable[[str], list[str]], Callable[[list[str]], str]]:
    if path.suffix == ".model":
        pieces = SentencePieceProcessor(model_file=str(path))
        return lambda text: pieces.encode(text, out_type=str), pieces.decode_pieces
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return lambda text: tokenizer.encode(text, add_special_tokens=False).tokens, tokenizer.decoder.decode
