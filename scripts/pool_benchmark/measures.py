"""One round of each measurement, as figures by their titles."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

import psutil

from scripts.benchmark.client import expect, first_and_later_tokens, seconds_per_unit
from scripts.benchmark.server import Server
from scripts.pool_benchmark.nodes import Cluster
from scripts.pool_benchmark.stories import story, tell

CLIENTS, TOKENS = 8, 64
SHORT_REQUESTS, STREAMS = 40, 3

Figures = dict[str, float]


def latency(cluster: Cluster, server: Server, number: int) -> Figures:
    """One request at a time, on a prompt that is cached."""
    tell(server, story(number, 1))
    with _cpu_seconds(cluster, server) as used:
        seconds = seconds_per_unit(server, [[story(number, 1)] * SHORT_REQUESTS])
    with _cpu_seconds(cluster, server) as streaming:
        streams = [first_and_later_tokens(server, story(number, TOKENS, stream=True)) for _ in range(STREAMS)]
    return {
        "A one-token request, ms": 1000 * seconds,
        "A stream's first token, ms": 1000 * median(first for first, _ in streams),
        "Each later token, ms": 1000 * median(later for _, later in streams),
        "The front's CPU per request, ms": 1000 * used["front"] / SHORT_REQUESTS,
        "Alone: the front's CPU per token, ms": 1000 * streaming["front"] / (STREAMS * TOKENS),
    }


def throughput(cluster: Cluster, server: Server, number: int, stream: bool) -> Figures:
    requests = [story(CLIENTS * number + client, TOKENS, stream) for client in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool, _cpu_seconds(cluster, server) as used:
        began = time.perf_counter()
        outcomes = list(pool.map(lambda request: tell(server, request), requests))
        seconds = time.perf_counter() - began
    expect(not any(outcome.error for outcome in outcomes), f"failed: {outcomes}")
    kind = "Streamed" if stream else "Whole"
    return {
        f"{kind}: tokens a second": CLIENTS * TOKENS / seconds,
        f"{kind}: the front's CPU per token, ms": 1000 * used["front"] / (CLIENTS * TOKENS),
        **{f"{kind}: % of a core, {part}": 100 * used[part] / seconds for part in used},
    }


@contextmanager
def _cpu_seconds(cluster: Cluster, server: Server) -> Iterator[Figures]:
    """Filled when the block ends. A model's thread is the busiest one of the process that holds it."""
    [front] = server.processes()
    copies = cluster.copies(server.contender.name)
    rays = [process for process in cluster.processes() if process not in copies]
    parts = {"front": [front], "rest of the copies": copies, "Ray": rays, "client": [psutil.Process()]}
    before = {part: _used(processes) for part, processes in parts.items()}
    threads_before = {holder: _threads(holder) for holder in copies or [front]}
    used: Figures = {}
    yield used
    used["models"] = sum(
        max(seconds - earlier.get(thread, 0) for thread, seconds in _threads(holder).items())
        for holder, earlier in threads_before.items()
    )
    used |= {part: _used(processes) - before[part] for part, processes in parts.items()}
    used["rest of the copies" if copies else "front"] -= used["models"]


def _used(processes: list[psutil.Process]) -> float:
    return float(sum(times.user + times.system for times in map(psutil.Process.cpu_times, processes)))


def _threads(process: psutil.Process) -> dict[int, float]:
    return {thread.id: thread.user_time + thread.system_time for thread in process.threads()}
