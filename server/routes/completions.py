"""POST /v1/completions: a text is continued as it is, with no chat template."""

import codecs
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema
from starlette.requests import Request
from starlette.responses import Response
from typing_extensions import TypedDict

from engines.chat.types import ChatRequest, Delta, FinishReason, TokenLogprob
from engines.errors import InvalidInput
from server.errors import ErrorAnswer
from server.operation import Operation
from server.routes.addresses import resolve
from server.routes.generation import Models, generate
from server.routes.generation_answer import ChoicesWriter, Envelope
from server.routes.generation_request import MOST_CHOICES, Alternatives, ChoicesBody, listed, unserved
from server.wire import read_json


def _texts(prompt: Any) -> Any:
    texts = listed(prompt)
    if not isinstance(texts, list) or not texts or not all(isinstance(text, str) for text in texts):
        raise ValueError("should be a string or an array of strings; token ids are not served")
    return texts


class CompletionBody(ChoicesBody):
    prompt: Annotated[list[str], BeforeValidator(_texts, str | list[str])]
    max_tokens: int = Field(16, ge=1)
    echo: bool = False
    logprobs: Alternatives | None = None
    best_of: int = Field(1, ge=1)
    suffix: SkipJsonSchema[Annotated[str, unserved("write the model's infill tokens in the prompt")]] = ""

    def typed(self, owner: str) -> ChatRequest:
        if (count := len(self.prompt) * self.n) > MOST_CHOICES:
            raise InvalidInput(f"prompt: with n, that is {count:,} choices; the limit is {MOST_CHOICES}")
        if self.best_of > self.n:
            raise InvalidInput("best_of: is not served above n; ask for n choices and their logprobs")
        if self.echo and self.logprobs is not None:
            raise InvalidInput("echo: is not served with logprobs, since the prompt's tokens are not scored")
        return replace(
            self._request(owner),
            raw_prompts=tuple(self.prompt),
            max_tokens=self.max_tokens,
            choices=self.n,
            top_logprobs=self.logprobs,
        )


class CompletionLogprobs(TypedDict):
    tokens: list[str]
    token_logprobs: list[float]
    top_logprobs: list[dict[str, float]]
    text_offset: list[int]


class CompletionChoice(TypedDict):
    index: int
    text: str
    logprobs: CompletionLogprobs | None
    finish_reason: FinishReason | None


class Completion(Envelope):
    object: Literal["text_completion"]
    choices: list[CompletionChoice]


@Operation(
    name="createCompletion",
    summary="Continue a text",
    takes=CompletionBody,
    gives=Completion,
    events=Completion | ErrorAnswer,
)
async def complete(models: Models, request: Request) -> Response:
    body = await read_json(request, CompletionBody)
    address, service = resolve(models, request.user, body.model)
    typed = body.typed(request.user.id)
    writer = CompletionWriter(address, typed, body.stream_options.include_usage, body.echo)
    return await generate(service, writer)


class Cursor:
    """Counts the characters of a text that comes as tokens, which may split one."""

    def __init__(self, start: int) -> None:
        self._position = start
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def place(self, token: bytes) -> int:
        start = self._position
        self._position += len(self._utf8.decode(token))
        return start


class CompletionWriter(ChoicesWriter):
    id_prefix = "cmpl-"

    def __init__(self, address: str, request: ChatRequest, usage_in_stream: bool, echo: bool) -> None:
        super().__init__(address, request, usage_in_stream)
        prompts = [prompt for prompt in request.raw_prompts for _ in range(request.choices)]
        self._echoes = [prompt if echo else "" for prompt in prompts]
        self._cursors = [Cursor(len(prompt)) for prompt in prompts]

    def whole(self, deltas: list[Delta]) -> Completion:
        echoed = [replace(delta, content=self._echoes[delta.choice] + delta.content) for delta in deltas]
        return self._completion(self.envelope_with_usage(), *echoed)

    def opening(self) -> Iterator[Completion]:
        for index, echo in enumerate(self._echoes):
            if echo:
                yield self._completion(self.envelope, Delta(index, echo))

    def events(self, delta: Delta) -> Iterator[Completion]:
        yield self._completion(self.envelope, delta)

    def closing(self) -> Iterator[Completion]:
        if self.usage_in_stream:
            yield self._completion(self.envelope_with_usage())

    def _completion(self, envelope: Envelope, *deltas: Delta) -> Completion:
        choices: list[CompletionChoice] = [
            {
                "index": delta.choice,
                "text": delta.content,
                "logprobs": None if self.request.top_logprobs is None else self._logprobs(delta),
                "finish_reason": delta.finish_reason,
            }
            for delta in deltas
        ]
        return {**envelope, "object": "text_completion", "choices": choices}

    def _logprobs(self, delta: Delta) -> CompletionLogprobs:
        entries = delta.logprobs
        return {
            "tokens": [_spelling(entry) for entry in entries],
            "token_logprobs": [entry.logprob for entry in entries],
            "top_logprobs": [
                {_spelling(each): each.logprob for each in (*entry.alternatives, entry)} for entry in entries
            ],
            "text_offset": [self._cursors[delta.choice].place(entry.token) for entry in entries],
        }


def _spelling(entry: TokenLogprob) -> str:
    """Spellings are keys here, so parts of different characters must not look alike."""
    return entry.token.decode(errors="backslashreplace")
