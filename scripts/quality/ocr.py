"""OCR: real scans and receipts, rendered pages and photos of them, reading order, and confidence."""

import base64
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import httpx
import numpy as np
from PIL import Image, ImageFilter

from scripts.quality import ocr_pages as pages
from scripts.quality.figure import Figure
from scripts.quality.records import read_records

SENTENCES_A_PAGE = 8
SIZES = (22, 28, 36)
DISTORTIONS = (pages.rotated, pages.shaded, pages.compressed, pages.photographed)


def measure(client: httpx.Client, data: Path, loaded: dict[str, Any]) -> Iterator[Figure]:
    yield from _real_images(client, data / "ocr", 0.85 if loaded["model"].startswith("tesseract:") else 0.95)

    # The first 25 sentences are kept for tuning.
    sentences = read_records(data / "text/parallel.jsonl")[25:]
    texts = {"English": [sentence["en"] for sentence in sentences]}
    if "uk" in loaded["languages"]:
        texts["Ukrainian"] = [sentence["uk"] for sentence in sentences]
        texts["mixed"] = [sentence[("uk", "en")[place % 2]] for place, sentence in enumerate(sentences)]
    for language, text in texts.items():
        yield from _rendered_pages(client, language, text)
    yield from _reading_order(client, texts.get("Ukrainian", texts["English"]))
    yield from _confidence(client, texts["English"])


def word_f1(found: str, reference: str, word: str = r"\w+") -> float:
    ours, theirs = _bag(found, word), _bag(reference, word)
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def character_error_rate(found: str, reference: str) -> float:
    """In percent. Any run of white space counts as one space."""
    ours, theirs = (np.array([*map(ord, " ".join(text.split()))]) for text in (found, reference))
    places = costs = np.arange(len(theirs) + 1)
    for character in ours:
        costs = np.append(costs[0] + 1, np.minimum(costs[1:] + 1, costs[:-1] + (theirs != character)))
        costs = np.minimum.accumulate(costs - places) + places
    return float(100 * costs[-1] / len(theirs))


def recognise(client: httpx.Client, image: Image.Image | bytes) -> Any:
    content = image if isinstance(image, bytes) else pages.encode(image)
    response = client.post("/v1/ocr", json={"image_base64": base64.b64encode(content).decode()})
    return response.raise_for_status().json()


def _real_images(client: httpx.Client, folder: Path, bar: float) -> Iterator[Figure]:
    scans: list[tuple[str, str]] = []
    photos: list[tuple[str, str]] = []
    for entry in read_records(folder / "manifest.jsonl"):
        found = recognise(client, (folder / entry["file"]).read_bytes())["text"]
        (photos if entry["kind"] == "photo" else scans).append((found, entry["text"]))
    yield Figure(
        f"word F1, {len(scans)} scans and receipts", mean(word_f1(*pair) for pair in scans), at_least=bar
    )
    yield Figure(
        "the same, with punctuation as part of a word", mean(word_f1(*pair, r"\S+") for pair in scans)
    )
    recalled = sum((_bag(found) & _bag(reference)).total() for found, reference in photos)
    words = sum(_bag(reference).total() for _, reference in photos)
    yield Figure(f"word recall, {len(photos)} street photos", recalled / words)


def _rendered_pages(client: httpx.Client, language: str, sentences: Sequence[str]) -> Iterator[Figure]:
    samples = []
    for place, font in enumerate(pages.FONTS):
        size = SIZES[place % len(SIZES)]
        lines = pages.wrap(" ".join(sentences[3 * place :][:SENTENCES_A_PAGE]), 38 * size, font, size)
        samples.append((pages.render(lines, font, size), " ".join(lines)))
    clean = _error_rate(client, samples)
    yield Figure(f"character error rate (%), {language} pages in {len(samples)} fonts", clean, at_most=2)
    for distort in DISTORTIONS:
        photos = [(distort(page, seed), text) for seed, (page, text) in enumerate(samples, start=100)]
        yield Figure(f"the same, {distort.__name__}", _error_rate(client, photos), at_most=clean + 1)


def _reading_order(client: httpx.Client, sentences: Sequence[str]) -> Iterator[Figure]:
    """A line out of place costs all of its characters twice."""
    items = [" ".join(sentence.split()[:3])[:28].strip() for sentence in sentences]
    layouts = {
        "two columns": [
            pages.two_columns(items[0], " ".join(sentences[:12]), font) for font in pages.FONTS[:3]
        ],
        "receipts": [
            pages.receipt(items, seed, font) for seed, font in enumerate(pages.FONTS[:3], start=100)
        ],
    }
    for name, samples in layouts.items():
        yield Figure(f"character error rate (%), {name}", _error_rate(client, samples), at_most=2)
        photos = [
            (pages.photographed(page, seed), text) for seed, (page, text) in enumerate(samples, start=100)
        ]
        yield Figure("the same, photographed", _error_rate(client, photos), at_most=3)


def _confidence(client: httpx.Client, sentences: Sequence[str]) -> Iterator[Figure]:
    page = pages.render(pages.wrap(" ".join(sentences[:4]), 900))
    yield Figure("confidence, a clean page", recognise(client, page)["confidence"], at_least=0.9)
    blurred = page.filter(ImageFilter.GaussianBlur(5))
    yield Figure("confidence, blurred past reading", recognise(client, blurred)["confidence"], at_most=0.6)


def _error_rate(client: httpx.Client, samples: Sequence[tuple[Image.Image, str]]) -> float:
    return mean(character_error_rate(recognise(client, page)["text"], text) for page, text in samples)


def _bag(text: str, word: str = r"\w+") -> Counter[str]:
    return Counter(re.findall(word, text.casefold()))
