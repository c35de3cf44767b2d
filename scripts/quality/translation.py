"""Source detection, dropped sentences and chrF, on NTREX news sentences and on short phrases."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import httpx

from scripts.quality.figure import Figure
from scripts.quality.records import read_records

PHRASES = Path(__file__).with_name("phrases")  # model-written; held_out.tsv is never tuned on
COLUMN_TAGS = {"ind": "id", "tl": "fil"}
MUTUALLY_INTELLIGIBLE = [("bs", "hr", "sr"), ("id", "ms")]
PARAGRAPH = 5  # sentences
CHRF_ORDER = 6


def measure(client: httpx.Client, data: Path, loaded: dict[str, Any]) -> Iterator[Figure]:
    corpus = read_corpus(data / "text/parallel.jsonl")
    corpus = {tag: sentences for tag, sentences in corpus.items() if tag in loaded["languages"]}
    yield from measure_detection(client, corpus, loaded["languages"])
    others = [tag for tag in corpus if tag != "en"]
    for source, target in [*(("en", tag) for tag in others), *((tag, "en") for tag in others)]:
        if _post(client, corpus[source][0], target, source).status_code != 400:
            yield from _measure_pair(client, source, target, corpus)


def measure_detection(
    client: httpx.Client, corpus: dict[str, list[str]], languages: Sequence[str]
) -> Iterator[Figure]:
    def is_taken_for(tag: str, text: str) -> bool:
        """Asks for the same language, which leaves the model no work if detection agrees."""
        return bool(_post(client, text, tag).json().get("source_language", "").partition("-")[0] == tag)

    sentences = [(tag, text) for tag, texts in corpus.items() for text in texts]
    missed = [(tag, text) for tag, text in sentences if not is_taken_for(tag, text)]
    near = sum(
        any(is_taken_for(other, text) for group in MUTUALLY_INTELLIGIBLE if tag in group for other in group)
        for tag, text in missed
    )
    name = f"detection, {len(sentences)} sentences in {len(corpus)} languages"
    yield Figure(name, 1 - len(missed) / len(sentences), at_least=0.98)
    yield Figure("  the same, with bs/hr/sr and id/ms as one each", 1 - (len(missed) - near) / len(sentences))
    phrases = [(tag, text) for tag, text in read_phrases("held_out") if tag in languages]
    right = fmean(is_taken_for(tag, text) for tag, text in phrases)
    yield Figure(f"detection, {len(phrases)} held-out short phrases", right, at_least=0.9)


def read_corpus(path: Path) -> dict[str, list[str]]:
    rows = read_records(path)
    return {
        COLUMN_TAGS.get(column, column): [row[column] for row in rows] for column in rows[0] if column != "id"
    }


def read_phrases(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (PHRASES / f"{name}.tsv").read_text("utf-8").splitlines()]


def chrf(translations: Sequence[str], references: Sequence[str]) -> float:
    """The F-score of character n-grams over a corpus, with recall weighing twice (Popović, 2015)."""
    precisions, recalls = [], []
    for order in range(1, CHRF_ORDER + 1):
        pairs = [
            (_grams(one, order), _grams(other, order))
            for one, other in zip(translations, references, strict=True)
        ]
        shared = sum((written & wanted).total() for written, wanted in pairs)
        precisions.append(shared / max(1, sum(written.total() for written, _ in pairs)))
        recalls.append(shared / max(1, sum(wanted.total() for _, wanted in pairs)))
    precision, recall = fmean(precisions), fmean(recalls)
    return 100 * 5 * precision * recall / (4 * precision + recall) if precision else 0


def is_dropped(alone: str, paragraph: str, reference: str) -> bool:
    """Whether a sentence's own translation is cut short, or is missing from that of its paragraph."""
    grams = _grams(alone, 4)
    return len(alone) < len(reference) / 2 or (grams & _grams(paragraph, 4)).total() < grams.total() / 2


def _measure_pair(
    client: httpx.Client, source: str, target: str, corpus: dict[str, list[str]]
) -> Iterator[Figure]:
    def translate(text: str) -> str:
        return str(_post(client, text, target, source).raise_for_status().json()["text"])

    translations, dropped = [], 0
    for start in range(0, len(corpus[source]), PARAGRAPH):
        sentences, references = (corpus[tag][start : start + PARAGRAPH] for tag in (source, target))
        paragraph = translate(" ".join(sentences))
        for alone, reference in zip(translate("\n\n".join(sentences)).split("\n\n"), references, strict=True):
            translations.append(alone)
            dropped += is_dropped(alone, paragraph, reference)
    yield Figure(f"chrF, {source} to {target}", chrf(translations, corpus[target]))
    yield Figure(f"  sentences dropped, of {len(translations)}", dropped, at_most=0)


def _post(client: httpx.Client, text: str, target: str, source: str | None = None) -> httpx.Response:
    given = {"source_language": source} if source else {}
    return client.post("/v1/translations", json={"input": text, "target_language": target, **given})


def _grams(text: str, order: int) -> Counter[str]:
    letters = "".join(text.split())
    return Counter(letters[start : start + order] for start in range(len(letters) - order + 1))
