"""POST /v1/chat/completions."""

import secrets
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from starlette.requests import Request
from starlette.responses import Response

from engines.chat.types import CallPiece, ChatEvent, ChatRequest, Delta, Json, TokenLogprob, Usage
from engines.service import Service
from server.errors import ModelNotFound
from server.routes.chat_request import ChatBody
from server.sse import EventStream
from server.wire import json_response, read_json

Chat = Service[ChatRequest, ChatEvent]


async def complete(models: Mapping[str, Chat], request: Request) -> Response:
    body = await read_json(request, ChatBody)
    if body.model not in models:
        raise ModelNotFound(f"there is no model {body.model[:200]!r}; this server has: {', '.join(models)}")
    service, typed = models[body.model], body.typed(owner=request.user)
    envelope = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": body.model}
    headers = {"X-Ompera-Model": body.model}
    if body.stream:
        return EventStream(_stream(service, typed, envelope, body.stream_options.include_usage), headers)
    return json_response(await _whole(service, typed, envelope), headers=headers)


async def _whole(service: Chat, request: ChatRequest, envelope: Json) -> Json:
    completion: Json = envelope | {"object": "chat.completion", "choices": []}
    async with service.submit(request) as events:
        async for event in events:
            if isinstance(event, Usage):
                completion["usage"] = _usage(event)
                continue
            message: Json = {"role": "assistant", "content": None if event.calls else ""} | _fields(event)
            for call in message.get("tool_calls", ()):
                del call["index"]
            completion["choices"].append(_choice(event, request, message=message))
    return completion


@asynccontextmanager
async def _stream(
    service: Chat, request: ChatRequest, envelope: Json, with_usage: bool
) -> AsyncIterator[AsyncIterator[Json]]:
    chunk = envelope | {"object": "chat.completion.chunk"} | ({"usage": None} if with_usage else {})

    async def chunks(events: AsyncIterator[ChatEvent]) -> AsyncIterator[Json]:
        for index in range(request.choices):
            yield chunk | {
                "choices": [_choice(Delta(index), request, delta={"role": "assistant", "content": ""})]
            }
        async for event in events:
            if isinstance(event, Usage):
                if with_usage:
                    yield chunk | {"choices": [], "usage": _usage(event)}
                continue
            # Some clients stop reading a chunk once they see its finish_reason, so that goes alone.
            if (fields := _fields(event)) or event.logprobs:
                yield chunk | {"choices": [_choice(event, request, delta=fields) | {"finish_reason": None}]}
            if event.finish_reason:
                yield chunk | {
                    "choices": [
                        _choice(Delta(event.choice, finish_reason=event.finish_reason), request, delta={})
                    ]
                }

    async with service.submit(request) as events:
        yield chunks(events)


def _choice(event: Delta, request: ChatRequest, **body: Json) -> Json:
    logprobs = (
        None if request.top_logprobs is None else {"content": [_logprob(entry) for entry in event.logprobs]}
    )
    return {"index": event.choice, **body, "logprobs": logprobs, "finish_reason": event.finish_reason}


def _fields(delta: Delta) -> Json:
    fields = {
        "content": delta.content,
        "reasoning_content": delta.reasoning,
        "tool_calls": [_call(piece) for piece in delta.calls],
    }
    return {name: value for name, value in fields.items() if value}


def _call(piece: CallPiece) -> Json:
    if piece.name is None:
        return {"index": piece.index, "function": {"arguments": piece.arguments}}
    return {
        "index": piece.index,
        "id": f"call_{secrets.token_hex(12)}",
        "type": "function",
        "function": {"name": piece.name, "arguments": piece.arguments},
    }


def _logprob(entry: TokenLogprob) -> Json:
    def plain(entry: TokenLogprob) -> Json:
        return {
            "token": entry.token.decode(errors="replace"),
            "logprob": entry.logprob,
            "bytes": list(entry.token),
        }

    return plain(entry) | {"top_logprobs": [plain(alternative) for alternative in entry.alternatives]}


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
