"""Fresh inputs, dealt from the public test data. No text is dealt twice until all have been."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from faster_whisper import decode_audio
from PIL import Image, ImageOps

from scripts.quality import ocr_pages, sounds
from scripts.quality.records import read_records

T = TypeVar("T")

PLAIN_SENTENCE = re.compile(r"[A-Z][a-z ,]{35,}\.")
CLIP_SECONDS = (2, 20)
PHOTO = (3000, 4000)


class Inputs:
    def __init__(self, data: Path, seed: str) -> None:
        self.chance = random.Random(seed)
        self._data = data
        captions = sorted({pair[side] for pair in read_records(data / "text/sts.jsonl") for side in "ab"})
        self._sentences = self._deck(list(filter(PLAIN_SENTENCE.fullmatch, captions)))
        self._news = self._deck([entry["en"] for entry in read_records(data / "text/parallel.jsonl")])
        self._scans = self._deck(
            [e for e in read_records(data / "ocr/manifest.jsonl") if _is_upright_scan(e)]
        )
        self._clips = self._deck(
            [e for e in read_records(data / "speech/manifest.jsonl") if _is_english_clip(e)]
        )

    def sentences(self, count: int) -> list[str]:
        return list(islice(self._sentences, count))

    def long_sentence(self) -> str:
        first, second = self.sentences(2)
        return f"{first[:-1]}, and {second.lower()}"

    def paragraph(self, words: int) -> str:
        """Whole sentences, until there are that many words."""
        text: str = next(self._sentences)
        while len(text.split()) < words:
            text += f" {next(self._sentences)}"
        return text

    def news(self, sentences: int) -> str:
        return " ".join(islice(self._news, sentences))

    def speech(self, seconds: float = 0) -> tuple[bytes, str]:
        """A WAV file and its text: one clip, or clips joined until they are that long."""
        entries = [next(self._clips)]
        while sum(entry["seconds"] for entry in entries) < seconds:
            entries.append(next(self._clips))
        clips = [decode_audio(str(self._data / "speech" / entry["file"])) for entry in entries]
        sound = sounds.joined(clips, [self.chance.uniform(0.1, 0.4)]) * self.chance.uniform(0.7, 1)
        return sounds.wav(np.asarray(sound)), " ".join(entry["text"] for entry in entries)

    def scan(self) -> tuple[bytes, str]:
        """A real scan or receipt with a new margin, and its text."""
        entry = next(self._scans)
        page = Image.open(self._data / "ocr" / entry["file"]).convert("RGB")
        left, top, right, bottom = (self.chance.randrange(16) for _ in range(4))
        page = ImageOps.expand(page, (left, top, right, bottom), "white")
        return ocr_pages.encode(page, "JPEG", quality=92), entry["text"]

    def photo(self) -> tuple[bytes, str]:
        """Twelve megapixels of a printed page in uneven light, and its text."""
        text, size, margin = self.news(8), 80, 250
        page = Image.new("L", PHOTO, 255)
        lines = ocr_pages.wrap(text, page.width - 2 * margin, size=size)
        ocr_pages.write(page, (margin, margin), lines, size=size)
        page = page.rotate(self.chance.uniform(-2, 2), Image.Resampling.BILINEAR, fillcolor=255)
        page = ocr_pages.shaded(page, self.chance.getrandbits(32))
        return ocr_pages.encode(page.convert("RGB"), "JPEG", quality=90), text

    def _deck(self, cards: Sequence[T]) -> Iterator[T]:
        while True:
            yield from self.chance.sample(cards, len(cards))


def _is_upright_scan(entry: Any) -> bool:
    """Quintet turns a sideways page; the peer would need a third net for that."""
    return entry["kind"] != "photo" and "rotated" not in entry["file"]


def _is_english_clip(entry: Any) -> bool:
    return bool(entry["language"] == "en" and CLIP_SECONDS[0] <= entry["seconds"] <= CLIP_SECONDS[1])
