"""Word error rate beside faster-whisper's defaults on the same model, language, and silence."""

import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import ctranslate2
import faster_whisper
import httpx

from engines.settings import ServiceSettings
from engines.speech.load import fetch
from scripts.quality import sounds
from scripts.quality.figure import Figure
from scripts.quality.records import read_records
from server.config import model_store

ALLOWED_POINTS = 0.5
JOINED = "long, joined from clips"
JOINED_LANGUAGES = ("en", "uk", "es")
JOINED_CLIPS = 17
JOINED_PAUSES = (0.3, 1.0, 0.0, 4.0)

# Japanese and Chinese have no spaces, so each of their characters counts as a word.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
APOSTROPHE = re.compile("['’ʼ]")


@dataclass(frozen=True)
class Recording:
    group: str
    language: str
    text: str
    file: bytes


class Peer:
    """faster-whisper with its defaults. It is slow, so its transcripts are kept in the store."""

    def __init__(self, model: str, device: str) -> None:
        self._store = model_store()
        self._folder = fetch(ServiceSettings(model=model), self._store)
        self._device = device

    def transcribe(self, file: bytes) -> str:
        def run() -> str:
            segments, _ = self._model.transcribe(io.BytesIO(file))
            return "".join(segment.text for segment in segments)

        setup = f"{faster_whisper.__version__} {self._folder} {self._device}"
        return self._store.remember(
            "peer-transcripts", hashlib.sha256(setup.encode() + file).hexdigest(), run
        )

    @cached_property
    def _model(self) -> Any:
        ctranslate2.set_random_seed(0)  # it samples where it is unsure
        precision = "int8" if self._device == "cpu" else "float16"
        return faster_whisper.WhisperModel(str(self._folder), self._device, compute_type=precision)


def measure(client: httpx.Client, data: Path, loaded: Mapping[str, Any]) -> Iterator[Figure]:
    def transcribe(file: bytes) -> Any:
        return client.post("/v1/audio/transcriptions", files={"file": file}).raise_for_status().json()

    peer = Peer(loaded["model"], loaded["device"])
    groups = defaultdict(list)
    for recording in recordings(data / "speech"):
        if recording.language in loaded["languages"]:
            groups[recording.group].append(recording)

    languages_right = []
    for group, members in groups.items():
        references = [member.text for member in members]
        answers = [transcribe(member.file) for member in members]
        theirs = word_error_rate(references, [peer.transcribe(member.file) for member in members])
        ours = word_error_rate(references, [answer["text"] for answer in answers])
        yield Figure(f"word error rate of faster-whisper, {group} (%)", theirs)
        yield Figure(f"word error rate, {group} (%)", ours, at_most=theirs + ALLOWED_POINTS)
        if group != JOINED:
            languages_right += [a["language"] == m.language for a, m in zip(answers, members, strict=True)]
    yield Figure("language right (%)", 100 * sum(languages_right) / len(languages_right), at_least=95)

    invented = [transcribe(sounds.wav(sound))["text"] != "" for _, sound in sounds.without_speech()]
    yield Figure(f"clips with text, of {len(invented)} without speech", sum(invented), at_most=0)


def recordings(folder: Path) -> Iterator[Recording]:
    clips = defaultdict(list)
    for entry in read_records(folder / "manifest.jsonl"):
        language, long = entry["language"], entry["file"].startswith("long/")
        group = "long" if long else {"en": "English", "uk": "Ukrainian"}.get(language, "other languages")
        recording = Recording(group, language, entry["text"], (folder / entry["file"]).read_bytes())
        yield recording
        if not long:
            clips[language].append(recording)
    for language in JOINED_LANGUAGES:
        parts = clips[language][:JOINED_CLIPS]
        sound = sounds.joined([faster_whisper.decode_audio(io.BytesIO(p.file)) for p in parts], JOINED_PAUSES)
        yield Recording(JOINED, language, " ".join(p.text for p in parts), sounds.wav(sound))


def word_error_rate(references: Sequence[str], transcripts: Sequence[str]) -> float:
    """Pooled over the recordings, in percent, without regard to case or punctuation."""
    pairs = [(words(a), words(b)) for a, b in zip(references, transcripts, strict=True)]
    return 100 * sum(_edits(*pair) for pair in pairs) / sum(len(reference) for reference, _ in pairs)


def words(text: str) -> list[str]:
    return WORD.findall(APOSTROPHE.sub("", text.lower().replace("ё", "е")))


def _edits(reference: Sequence[str], transcript: Sequence[str]) -> int:
    row = list(range(len(transcript) + 1))
    for index, expected in enumerate(reference, 1):
        above, row = row, [index]
        for column, word in enumerate(transcript):
            row.append(min(above[column] + (word != expected), above[column + 1] + 1, row[-1] + 1))
    return row[-1]
