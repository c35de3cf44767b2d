"""The benchmark's one kind of request, and what became of it."""

import json
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from scripts.benchmark.client import Request
from scripts.benchmark.server import KEY, Server

HEADERS = {"Authorization": f"Bearer {KEY}"}
END_OF_TURN = "2"  # SmolLM2's. Banned, so that all replies are equally long


@dataclass(frozen=True)
class Outcome:
    error: str | None
    begun: bool
    """Whether any text arrived."""


def story(number: int, tokens: int, stream: bool = False) -> Request:
    fields = {
        "messages": [{"role": "user", "content": f"Write a long story about {number} geese."}],
        "max_tokens": tokens,
        "temperature": 0,
        "logit_bias": {END_OF_TURN: -100},
        "stream": stream,
    }
    fields |= {"stream_options": {"include_usage": True}} if stream else {}
    return Request("/v1/chat/completions", fields, lambda answer: answer["usage"]["completion_tokens"])


def tell(server: Server, request: Request) -> Outcome:
    """Reads a stream as it comes, but parses only its end, since the client shares the cores."""
    with closing(server.connect()) as connection:
        connection.request("POST", request.path, json.dumps(server.contender.reword(request.fields)), HEADERS)
        *chunks, last = connection.getresponse().read().removesuffix(b"\n\ndata: [DONE]\n\n").split(b"data: ")
    answer = json.loads(last)
    begun = any(b'"content":"' in chunk and b'"content":""' not in chunk for chunk in chunks)
    if "error" in answer:
        return Outcome(answer["error"]["code"], begun)
    return Outcome(None if request.judge(answer) == request.fields["max_tokens"] else "cut short", True)


def listing(server: Server) -> Any:
    with closing(server.connect()) as connection:
        connection.request("GET", "/v1/models", headers=HEADERS)
        return json.load(connection.getresponse())["data"][0]
