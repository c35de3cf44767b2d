"""POST /v1/audio/transcriptions and /v1/audio/translations."""

import re
from functools import partial
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from engines.errors import InvalidInput
from engines.service import Service
from engines.speech.languages import NAMES
from engines.speech.types import Segment, SpeechRequest, Transcript
from server.operation import Operation
from server.routes import subtitles
from server.routes.forms import is_form, read_form
from server.routes.speech_answer import SpeechAnswer, SpokenSegment
from server.wire import Body, check_file_size, decode_file, json_response, read_json, validate

Speech = Service[SpeechRequest, Transcript]

SEEKS_PER_SECOND = 100
JSON_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{")


class Options(Body):
    language: str | None = Field(default=None, max_length=64)
    translate: bool = False
    prompt: str = Field(default="", max_length=65_536)
    temperature: float = Field(default=0, ge=0, le=1)
    response_format: Literal["json", "text", "verbose_json", "srt", "vtt"] = "json"
    timestamp_granularities: list[Literal["segment", "word"]] = Field(default=[], fail_fast=True)
    stream: bool = False

    @field_validator("language")
    @classmethod
    def _none_for_auto(cls, tag: str) -> str | None:
        return None if tag.strip().lower() in ("", "auto") else tag.strip()

    @field_validator("stream")
    @classmethod
    def _refuse_stream(cls, stream: bool) -> bool:
        if stream:  # the SDKs would read a whole answer as a stream with no events
            raise ValueError("transcripts are not streamed; leave this out")
        return stream


class FormBody(Options):
    file: Annotated[bytes, Field(strict=True), AfterValidator(check_file_size)]

    @field_validator("file", mode="before")
    @classmethod
    def _require_upload(cls, file: object) -> object:
        if isinstance(file, str):
            raise ValueError("should be an uploaded file, not text; with curl, write -F file=@PATH")
        return file


class JsonBody(Options):
    file: Annotated[bytes, BeforeValidator(decode_file, str)] = Field(alias="audio_base64")


speech_operation = partial(Operation, takes=JsonBody, form=FormBody, gives=SpeechAnswer, text=True)


@speech_operation(name="transcribeSpeech", summary="Write down speech")
async def transcribe(speech: Speech, request: Request) -> Response:
    body = await _read(request)
    transcript = await speech.run(_speech_request(body, request.user.id))
    return _response(body, transcript, transcript.language)


@speech_operation(name="translateSpeech", summary="Write down speech in English")
async def translate(speech: Speech, request: Request) -> Response:
    body = (await _read(request)).model_copy(update={"translate": True})
    transcript = await speech.run(_speech_request(body, request.user.id))
    return _response(body, transcript, "en")  # as OpenAI does: the language of the text


async def _read(request: Request) -> FormBody | JsonBody:
    if is_form(request):
        return validate(await read_form(request, lists={"timestamp_granularities"}), FormBody, strict=False)
    if not JSON_OBJECT.match(await request.body()):  # by content: curl -d calls JSON a form
        raise InvalidInput("the body should be a multipart form with file, or JSON with audio_base64")
    return await read_json(request, JsonBody)


def _speech_request(body: FormBody | JsonBody, owner: str) -> SpeechRequest:
    return SpeechRequest(
        owner=owner,
        file=body.file,
        file_field="file" if isinstance(body, FormBody) else "audio_base64",
        language=body.language,
        translate=body.translate,
        prompt=body.prompt,
        temperature=body.temperature,
        timed=body.response_format not in ("json", "text"),
    )


def _response(options: Options, transcript: Transcript, language: str | None) -> Response:
    match options.response_format:
        case "text":
            return PlainTextResponse(transcript.text)
        case "srt":
            return PlainTextResponse(subtitles.srt(transcript.segments))
        case "vtt":
            return PlainTextResponse(subtitles.vtt(transcript.segments))
    answer: SpeechAnswer = {
        "text": transcript.text,
        "language": language or "",
        "duration": round(transcript.seconds, 3),
    }
    if options.response_format == "verbose_json":
        answer["language"] = NAMES[language] if language else ""  # OpenAI's format has the name
        answer["task"] = "translate" if options.translate else "transcribe"
        answer["segments"] = [_segment(*numbered) for numbered in enumerate(transcript.segments)]
        if "word" in options.timestamp_granularities:
            answer["words"] = [
                {
                    "word": word.text.strip(),
                    "start": word.start,
                    "end": word.end,
                    "probability": word.probability,
                }
                for segment in transcript.segments
                for word in segment.words
            ]
    return json_response(answer)


def _segment(number: int, segment: Segment) -> SpokenSegment:
    return {
        "id": number,
        "seek": round(segment.window_start * SEEKS_PER_SECOND),
        "start": segment.start,
        "end": segment.end,
        "text": segment.text,
        "tokens": [token for word in segment.words for token in word.tokens],
        "temperature": segment.scores.temperature,
        "avg_logprob": segment.scores.avg_logprob,
        "compression_ratio": segment.scores.compression_ratio,
        "no_speech_prob": segment.scores.no_speech_prob,
    }
