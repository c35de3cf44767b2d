"""POST /v1/translations"""

import re
from typing import Annotated, Literal, NotRequired

from pydantic import AfterValidator, ConfigDict, Field
from starlette.requests import Request
from starlette.responses import Response
from typing_extensions import TypedDict

from engines.service import Service
from engines.translation.types import Translation, TranslationRequest
from server.operation import Operation
from server.wire import Body, json_response, read_json

MAX_INPUT_BYTES = 4096
LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*")


def _check_size(text: str) -> str:
    if (size := len(text.encode())) > MAX_INPUT_BYTES:
        raise ValueError(f"is {size:,} bytes in UTF-8; the limit is {MAX_INPUT_BYTES:,}")
    return text


def _check_tag(tag: str) -> str:
    if not LANGUAGE_TAG.fullmatch(tag):
        raise ValueError("should be a language tag such as uk, pt-BR or zh-Hant")
    return tag


LanguageTag = Annotated[str, Field(max_length=64), AfterValidator(_check_tag)]


class TranslationBody(Body):
    model_config = ConfigDict(extra="forbid")

    input: Annotated[str, Field(min_length=1), AfterValidator(_check_size)]
    target_language: LanguageTag
    source_language: LanguageTag | None = None
    model: str | None = None


class TranslationAnswer(TypedDict):
    object: Literal["translation"]
    text: str
    source_language: NotRequired[str]
    target_language: str


@Operation(name="translateText", summary="Translate a text", takes=TranslationBody, gives=TranslationAnswer)
async def translate(service: Service[TranslationRequest, Translation], request: Request) -> Response:
    body = await read_json(request, TranslationBody)
    translation = await service.run(
        TranslationRequest(body.input, body.target_language, body.source_language, owner=request.user.id)
    )
    answer: TranslationAnswer = {
        "object": "translation",
        "text": translation.text,
        "target_language": body.target_language,
    }
    if translation.source:
        answer["source_language"] = translation.source
    return json_response(answer)
