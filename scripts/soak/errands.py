"""Requests to the five services. Each has content of its own, so an answer meant for another shows."""

import base64
import io
import json
import random
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx
import numpy as np
import soundfile

from scripts.quality.ocr_pages import MONO, encode, render
from scripts.quality.sounds import Sound, wav
from scripts.soak.server import Quintet
from server.config import DEFAULT_ADDRESS

PATHS = {
    "chat": "/v1/chat/completions",
    "embeddings": "/v1/embeddings",
    "speech": "/v1/audio/transcriptions",
    "ocr": "/v1/ocr",
    "translation": "/v1/translations",
}
CITIES = ("London", "Paris", "Chicago", "Tokyo", "Boston", "Berlin")
SENTENCES = [
    f"{who} {what} {city}."
    for who in ("We", "My parents")
    for what in ("flew to", "work in", "never saw")
    for city in CITIES
]
LEAST_COSINE = 0.999


@dataclass(frozen=True)
class Errand:
    service: str
    body: bytes
    content_type: str
    is_answer: Callable[[Any], bool]
    """Given the answer's JSON, or a stream's list of events."""


class Errands:
    def __init__(self, idle: Quintet, seed: int = 0) -> None:
        """The idle server's vectors are the reference for the busy one."""
        self._chance = random.Random(seed)
        self._tickets = iter(self._chance.sample(range(100_000, 1_000_000), 900_000))
        answer = json.loads(idle.ask(PATHS["embeddings"], _embedding(SENTENCES, bool).body))
        self._vectors = dict(zip(SENTENCES, _vectors(answer), strict=True))

    def new(self, service: str) -> Errand:
        errand: Errand = getattr(self, service)()
        return errand

    def chat(self) -> Errand:
        """Only the prompt knows the ticket, so a reply from another's context shows too."""
        ticket, stream = next(self._tickets), self._chance.random() < 0.5
        digits = {"type": "string", "pattern": "^[0-9]{6}$"}
        schema = {"type": "object", "properties": {"ticket": digits}, "required": ["ticket"]}
        fields = {
            "model": DEFAULT_ADDRESS,
            "messages": [{"role": "user", "content": f'Repeat this: {{"ticket": "{ticket}"}}'}],
            "response_format": {"type": "json_schema", "json_schema": {"schema": schema}},
            "temperature": 0,
            "stream": stream,
        }

        def is_answer(answer: Any) -> bool:
            parts = (
                [event["choices"][0]["delta"] for event in answer]
                if stream
                else [answer["choices"][0]["message"]]
            )
            return bool(
                json.loads("".join(part.get("content", "") for part in parts)) == {"ticket": str(ticket)}
            )

        return _errand("chat", is_answer, json=fields)

    def embeddings(self) -> Errand:
        texts = self._chance.sample(SENTENCES, 16)
        expected = np.array([self._vectors[text] for text in texts])
        return _embedding(
            texts, lambda answer: (_vectors(answer) * expected).sum(axis=1).min() > LEAST_COSINE
        )

    def speech(self) -> Errand:
        """Known by its city, and by its length to the millisecond."""
        city = self._chance.choice(CITIES)
        sound, rate = _spoken(f"Good morning, my name is David and I live in {city}.")
        sound = np.pad(sound, (0, self._chance.randrange(2 * rate)))
        return _errand(
            "speech",
            lambda answer: city in answer["text"] and abs(answer["duration"] - len(sound) / rate) < 0.002,
            data={"language": "en"},
            files={"file": wav(sound, rate)},
        )

    def ocr(self, padding: int = 0) -> Errand:
        """`padding` bytes follow the image, as a motion photo's film does."""
        ticket = next(self._tickets)
        file = encode(
            render([f"Your order number is {ticket}", "Thank you for shopping here"], MONO)
        ) + bytes(padding)
        fields = {"image_base64": base64.b64encode(file).decode()}
        return _errand("ocr", lambda answer: str(ticket) in answer["text"], json=fields)

    def translation(self) -> Errand:
        ticket = next(self._tickets)
        fields = {
            "input": f"The house is old. Its number is {ticket}.",
            "source_language": "en",
            "target_language": "de",
        }
        return _errand(
            "translation",
            lambda answer: "Haus" in answer["text"] and str(ticket) in answer["text"],
            json=fields,
        )


def _errand(service: str, is_answer: Callable[[Any], bool], **content: Any) -> Errand:
    built = httpx.Request("POST", PATHS[service], **content)
    return Errand(service, built.read(), built.headers["Content-Type"], is_answer)


def _embedding(texts: Sequence[str], is_answer: Callable[[Any], bool]) -> Errand:
    return _errand("embeddings", is_answer, json={"input": texts, "encoding_format": "base64"})


def _vectors(answer: Any) -> Any:
    return np.array([np.frombuffer(base64.b64decode(row["embedding"]), "<f4") for row in answer["data"]])


@cache
def _spoken(text: str) -> tuple[Sound, int]:
    file = subprocess.check_output(["espeak-ng", "-v", "en-us", "-s", "150", "--stdout", text])
    sound, rate = soundfile.read(io.BytesIO(file), dtype="float32")
    return sound, rate
