"""Requests to the other four services, each with the check of its answer."""

import base64
from typing import Any

import numpy as np

from scripts.benchmark.client import Request, expect
from scripts.benchmark.inputs import Inputs
from scripts.benchmark.random_nllb import ANSWER
from scripts.quality.ocr import word_f1

# These tell an answer from rubbish or from work left undone. scripts.quality tells good from better.
LEAST_COSINE, LEAST_WORD_F1 = 0.99, 0.5


def embedding(texts: list[str]) -> Request:
    answers = []

    def judge(answer: Any) -> float:
        vectors = np.array(
            [np.frombuffer(base64.b64decode(row["embedding"]), "<f4") for row in answer["data"]]
        )
        expect(len(vectors) == len(texts), "left texts out")
        answers.append(vectors)
        expect((vectors * answers[0]).sum(axis=1).min() > LEAST_COSINE, "disagrees with the first to answer")
        return 1

    return Request("/v1/embeddings", {"input": texts, "encoding_format": "base64"}, judge)


def transcription(file: bytes, text: str) -> Request:
    def judge(answer: Any) -> float:
        # Whisper now and then takes a short clip for another language. That is its answer, and is timed.
        expect(answer["text"].strip(), "heard nothing")
        return _compare(answer, text) if answer["language"] == "en" else 1

    return Request("/v1/audio/transcriptions", {}, judge, file)


def reading(file: bytes, text: str) -> Request:
    return Request("/v1/ocr", {"image_base64": base64.b64encode(file).decode()}, lambda a: _compare(a, text))


def translation(inputs: Inputs, sentences: int, scripted: bool = True) -> Request:
    def judge(answer: Any) -> float:
        expect(answer["text"] not in ("", text), "did not translate")
        expect(not scripted or answer["text"].count(ANSWER) == sentences, "did not write each sentence once")
        return 1

    text = " ".join(inputs.long_sentence() for _ in range(sentences))
    return Request(
        "/v1/translations", {"input": text, "source_language": "en", "target_language": "de"}, judge
    )


def _compare(answer: Any, text: str) -> float:
    expect(word_f1(answer["text"], text) >= LEAST_WORD_F1, "got most of the words wrong")
    return 1
