"""The services of one server."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from engines.chat.types import ChatEvent, ChatRequest
from engines.embeddings.types import EmbeddingRequest, Embeddings
from engines.ocr.types import OcrRequest, OcrResult
from engines.service import Service
from engines.speech.types import SpeechRequest, Transcript
from engines.translation.types import Translation, TranslationRequest


@dataclass(frozen=True)
class Ensemble:
    chat: Mapping[str, Service[ChatRequest, ChatEvent]]
    """By address."""
    embeddings: Service[EmbeddingRequest, Embeddings]
    speech: Service[SpeechRequest, Transcript]
    ocr: Service[OcrRequest, OcrResult]
    translation: Service[TranslationRequest, Translation]

    @classmethod
    def from_names(cls, services: Mapping[str, Service[Any, Any]]) -> "Ensemble":
        """The reverse of `by_name`."""
        others = dict(services)
        chat = {name.removeprefix("chat "): others.pop(name) for name in services if name.startswith("chat ")}
        return cls(chat, **others)

    def by_name(self) -> dict[str, Service[Any, Any]]:
        return {
            **{f"chat {address}": service for address, service in self.chat.items()},
            "embeddings": self.embeddings,
            "speech": self.speech,
            "ocr": self.ocr,
            "translation": self.translation,
        }
