"""One soak from start to end, and all that was seen of it."""

import asyncio
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from scripts.soak.client import Visit
from scripts.soak.errands import PATHS
from scripts.soak.server import Quintet
from scripts.soak.traffic import Capacity, Traffic

BODY_MEBIBYTES = 64  # a low bound, so that a small flood is far past it
SETTINGS = f"server.body_memory = {BODY_MEBIBYTES}\n"
LONGEST_MEASURE, LONGEST_SETTLING, SAMPLE_SECONDS = 20, 30, 0.1


@dataclass
class Watch:
    memory: list[int] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)
    """Seconds that /v1/models took."""


@dataclass
class Soak:
    seconds: float
    slots: dict[str, int]
    capacity: Capacity
    calm: list[Visit]
    overload: list[Visit]
    flood: list[Visit]
    in_overload: Watch
    in_flood: Watch
    left_over: dict[str, int]
    """What the server still counts or holds, once every client has gone."""
    log: str


def soak(server: Quintet, seconds: float, seed: int) -> Soak:
    traffic, sockets = Traffic(server, seed), _sockets(server)
    by_path = {entry.get("endpoint", PATHS["chat"]): entry["capacity"] for entry in server.services()}
    slots = {name: by_path[path] for name, path in PATHS.items()}
    capacity, calm = asyncio.run(traffic.measure(slots, min(seconds / 4, LONGEST_MEASURE)))
    with _watching(server, seconds) as in_overload:
        overload = asyncio.run(traffic.overload(capacity, seconds))
    with _watching(server) as in_flood:
        flood = asyncio.run(traffic.flood())
    left_over = _settle(server, sockets)
    return Soak(
        seconds, slots, capacity, calm, overload, flood, in_overload, in_flood, left_over, server.log()
    )


@contextmanager
def _watching(server: Quintet, seconds: float = float("inf")) -> Iterator[Watch]:
    watch, over, until = Watch(), threading.Event(), time.monotonic() + seconds

    def sample() -> None:
        while not over.is_set() and time.monotonic() < until:
            watch.memory.append(server.memory())
            asked = time.monotonic()
            server.ask("/v1/models")
            watch.waits.append(time.monotonic() - asked)
            over.wait(SAMPLE_SECONDS)

    with ThreadPoolExecutor(1) as thread:
        sampling = thread.submit(sample)
        try:
            yield watch
        finally:
            over.set()
        sampling.result()


def _settle(server: Quintet, sockets_before: int) -> dict[str, int]:
    until = time.monotonic() + LONGEST_SETTLING
    while True:
        counts = {"connections": max(0, _sockets(server) - sockets_before)}
        counts |= {name: sum(entry[name] for entry in server.services()) for name in ("inflight", "queued")}
        if not any(counts.values()) or time.monotonic() > until:
            return counts
        time.sleep(SAMPLE_SECONDS)


def _sockets(server: Quintet) -> int:
    return len(server.processes()[0].net_connections())
