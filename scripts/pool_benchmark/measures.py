"""One round of each measurement, as figures by their titles."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import psutil

from scripts.benchmark.client import expect, first_and_later_tokens, seconds_per_unit
from scripts.benchmark.server import Server
from scripts.pool_benchmark.nodes import Cluster
from scripts.pool_benchmark.stories import story, tell

CLIENTS, TOKENS = 8, 128
SHORT_REQUESTS, STREAMS = 60, 5

Figures = dict[str, float]


def latency(cluster: Cluster, server: Server, number: int) -> Figures:
    """One request at a time, on a prompt that is cached."""
    tell(server, story(number, 1))
    before = _cpu_microseconds(cluster, server)
    seconds = seconds_per_unit(server, [[story(number, 1)] * SHORT_REQUESTS])
    used = _cpu_microseconds(cluster, server) - before
    streams = [first_and_later_tokens(server, story(number, 32, stream=True)) for _ in range(STREAMS)]
    return {
        "A one-token request, ms": 1000 * seconds,
        "A stream's first token, ms": 1000 * median(first for first, _ in streams),
        "Each later token, ms": 1000 * median(later for _, later in streams),
        "The front's CPU per request, ms": used["front process"] / SHORT_REQUESTS / 1000,
    }


def throughput(cluster: Cluster, server: Server, number: int, stream: bool) -> Figures:
    requests = [story(CLIENTS * number + client, TOKENS, stream) for client in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        before, began = _cpu_microseconds(cluster, server), time.perf_counter()
        outcomes = list(pool.map(lambda request: tell(server, request), requests))
        seconds = time.perf_counter() - began
    used = _cpu_microseconds(cluster, server) - before
    expect(not any(outcome.error for outcome in outcomes), f"failed: {outcomes}")
    kind = "Streamed" if stream else "Whole"
    return {
        f"{kind}: tokens a second": CLIENTS * TOKENS / seconds,
        f"{kind}: the front's CPU per token, ms": used["front process"] / (CLIENTS * TOKENS) / 1000,
        **{f"{kind}: % of a core, {part}": used[part] / seconds / 10_000 for part in before},
    }


def _cpu_microseconds(cluster: Cluster, server: Server) -> Counter[str]:
    """Without Ray, the model's thread is in the front process, and is told apart."""
    [front] = server.processes()
    copies = cluster.copies(server.contender.name)
    models = sum(max(t.user_time + t.system_time for t in holder.threads()) for holder in copies or [front])
    rays = [process for process in cluster.processes() if process not in copies]
    seconds = {
        "models' threads": models,
        "the rest of the copies": _used(*copies) - models if copies else 0,
        "front process": _used(front) - (0 if copies else models),
        "Ray's own processes": _used(*rays),
        "client": _used(psutil.Process()),
    }
    return Counter({part: round(1e6 * amount) for part, amount in seconds.items()})


def _used(*processes: psutil.Process) -> float:
    return float(sum(times.user + times.system for times in map(psutil.Process.cpu_times, processes)))
