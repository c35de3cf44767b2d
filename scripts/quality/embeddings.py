"""Vectors from the server against those of sentence-transformers in fp32, on the same model."""

import random
import string
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from scipy.stats import spearmanr
from sentence_transformers import SentenceTransformer

from engines.embeddings.types import Vectors
from scripts.quality.figure import Figure
from scripts.quality.records import read_records

LEAST_COSINE = 0.9999
TEXTS_PER_REQUEST = 16
LONG_TEXT_TOKENS = 2000
FACTS = {
    "Where is the spare key to the boathouse?": "The spare key to the boathouse hangs behind the barometer.",
    "How long should the rye dough rest?": "The rye dough should rest for fourteen hours in a cool pantry.",
    "Which antibiotic is the patient allergic to?": "The patient has a severe allergy to amoxicillin.",
    "What torque do the cylinder bolts need?": "Tighten the cylinder bolts to a torque of 45 newton metres.",
    "When do the swifts migrate?": "The swifts leave their nests and migrate south in early August.",
}


def measure(client: httpx.Client, data: Path, loaded: Mapping[str, Any]) -> Iterator[Figure]:
    model = SentenceTransformer(loaded["model"], device="cpu").float()
    pairs, parallel = (read_records(data / "text" / name) for name in ("sts.jsonl", "parallel.jsonl"))
    news = [row["en"] for row in parallel]
    sentences = [pair[side] for side in "ab" for pair in pairs]
    groups = {
        "STS sentences": sentences,
        "sentences in 81 languages": [row[code] for row in parallel[-5:] for code in row if code != "id"],
        "paragraphs": [" ".join(news[at : at + 2 + at % 7]) for at in range(len(news))],
        "odd texts": odd_texts(seed=7),
    }
    for name, texts in groups.items():
        ours, reference = embed(client, texts, truncate=True), model.encode(texts, normalize_embeddings=True)
        worst = float(cosines(ours, reference).min())
        yield Figure(f"worst 1 - cosine to fp32, {len(texts)} {name}", 1 - worst, at_most=1 - LEAST_COSINE)
        if texts is sentences:
            scores = [pair["score"] for pair in pairs]
            our, their = (spearmanr(cosines(*np.split(both, 2)), scores)[0] for both in (ours, reference))
            yield Figure("STS Spearman, sentence-transformers", their)
            yield Figure("STS Spearman", our, at_least=their - 0.001, at_most=their + 0.001)

    filler = ""
    while len(model.tokenizer.encode(filler, verbose=False)) < LONG_TEXT_TOKENS:
        filler += news[len(filler) % len(news)] + " "
    gain = float(fact_gains(client, filler).min())
    yield Figure("least gain in cosine from a fact after 2,000 tokens", gain, at_least=0.001)


def embed(client: httpx.Client, texts: Sequence[str], **options: object) -> Vectors:
    vectors = []
    for start in range(0, len(texts), TEXTS_PER_REQUEST):
        body = {"input": texts[start : start + TEXTS_PER_REQUEST], **options}
        reply = client.post("/v1/embeddings", json=body).raise_for_status().json()
        vectors += [entry["embedding"] for entry in reply["data"]]
    return np.array(vectors, np.float32)


def cosines(these: Vectors, those: Vectors) -> Vectors:
    """Row by row, of unit vectors."""
    products: Vectors = (these * those).sum(axis=1)
    return products


def fact_gains(client: httpx.Client, filler: str, **options: object) -> Vectors:
    """How much nearer to each question a text comes when the answer is added at its end."""
    questions = embed(client, list(FACTS))
    with_fact = embed(client, [filler + fact for fact in FACTS.values()], **options)
    return cosines(questions, with_fact - embed(client, [filler], **options))


def odd_texts(seed: int) -> list[str]:
    """What chunkers leave over from real documents, and where low precision is weakest."""
    chance = random.Random(seed)
    words = " ".join(FACTS.values()).split()
    return [
        *(" ", "\n", "\0", "😀", "[SEP]", "a [MASK] day", "<s>", "hmm", "thanks", "Ґ", "x" * 300),
        *string.punctuation,
        *(mark * chance.randint(2, 250) for mark in string.punctuation),
        *("." * chance.randint(3, 250) for _ in range(20)),
        *(f"{chance.choice(words)} {'.' * chance.randint(5, 200)} {page}" for page in range(20)),
        *(f"{word} " * chance.randint(2, 80) for word in chance.sample(words, 10)),
        *("".join(chance.choices(string.printable, k=chance.randint(1, 200))) for _ in range(20)),
    ]
