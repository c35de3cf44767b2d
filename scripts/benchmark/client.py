"""Times requests. The client shares the cores, so it encodes before and parses after the clock runs."""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families

from scripts.benchmark.server import KEY, Failure, Json, Server


@dataclass(frozen=True)
class Request:
    path: str
    fields: Json
    judge: Callable[[Any], float]
    """Checks the answer, and says how many units of work it holds."""
    file: bytes | None = None


Clients = Sequence[Sequence[Request]]
"""Clients work at once. Each sends its requests one after another."""
Encoded = tuple[str, bytes, dict[str, str]]


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)


def seconds_per_unit(server: Server, clients: Clients) -> float:
    def work(requests: Sequence[Encoded]) -> list[bytes]:
        with closing(server.connect()) as connection:
            return [_post(connection, request).read() for request in requests]

    encoded = [[_encode(server, request) for request in client] for client in clients]
    with ThreadPoolExecutor(1 if server.contender.one_at_a_time else len(clients)) as pool:
        began = time.perf_counter()
        answers = list(pool.map(work, encoded))
        seconds = time.perf_counter() - began
    return seconds / sum(
        request.judge(json.loads(answer))
        for client, received in zip(clients, answers, strict=True)
        for request, answer in zip(client, received, strict=True)
    )


def first_and_later_tokens(server: Server, request: Request) -> tuple[float, float]:
    """Seconds until a streamed reply's first token, and for each token after it."""
    encoded = _encode(server, request)
    with closing(server.connect()) as connection:
        began = time.perf_counter()
        lines = [(time.perf_counter(), line) for line in _post(connection, encoded)]
    events = [(at, json.loads(line[5:])) for at, line in lines if line.startswith(b"data: {")]
    texts = [at for at, event in events for choice in event["choices"] if choice["delta"].get("content")]
    expect(len(texts) > 1, "did not stream its reply")
    return texts[0] - began, (texts[-1] - texts[0]) / (request.judge(events[-1][1]) - 1)


def counters(server: Server) -> Counter[str]:
    """From /metrics, by name."""
    with closing(server.connect()) as connection:
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {KEY}"})
        families = text_string_to_metric_families(connection.getresponse().read().decode())
    return Counter({sample.name: sample.value for family in families for sample in family.samples})


def _encode(server: Server, request: Request) -> Encoded:
    if request.file:
        built = httpx.Request("POST", request.path, data=request.fields, files={"file": request.file})
    else:
        built = httpx.Request("POST", request.path, json=server.contender.reword(request.fields))
    headers = {"Content-Type": built.headers["Content-Type"], "Authorization": f"Bearer {KEY}"}
    return request.path, built.read(), headers


def _post(connection: HTTPConnection, request: Encoded) -> HTTPResponse:
    connection.request("POST", *request)
    response = connection.getresponse()
    if response.status != 200:
        print(response.read().decode(errors="replace")[:200], file=sys.stderr)
        raise Failure(f"answered HTTP {response.status}")
    return response
