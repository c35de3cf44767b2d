"""Kills a copy under load, and says what became of every request."""

import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from scripts.benchmark.client import expect
from scripts.benchmark.server import Server
from scripts.pool_benchmark.nodes import Cluster
from scripts.pool_benchmark.stories import Outcome, listing, story, tell

CLIENTS, TOKENS = 16, 48
LONGEST_WAIT = 90


def kill_a_copy(cluster: Cluster, server: Server) -> str:
    """Half of the clients stream. There are twice as many as slots, so both copies have a queue."""
    finished = threading.Event()
    numbers = itertools.count()

    def client(stream: bool) -> list[Outcome]:
        outcomes = []
        while not finished.is_set():
            outcomes.append(tell(server, story(next(numbers), TOKENS, stream)))
        return outcomes

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, number % 4 < 2) for number in range(CLIENTS)]
        try:
            time.sleep(2)
            before = listing(server)
            cluster.copies(server.contender.name)[0].kill()
            noticed = wait_for_copies(server, 1)
            replaced = noticed + wait_for_copies(server, 2)
        finally:
            finished.set()
    outcomes = [outcome for each in clients for outcome in each.result()]
    cut = Counter(outcome.error for outcome in outcomes if outcome.error and outcome.begun)
    lost = Counter(outcome.error for outcome in outcomes if outcome.error and not outcome.begun)
    expect(not lost, f"lost requests that had not begun to answer: {dict(lost)}")
    return (
        f"A copy was killed with {before['inflight']} requests running and {before['queued']} waiting. "
        f"Of {len(outcomes)} requests, {sum(not outcome.error for outcome in outcomes)} were answered whole, "
        f"{cut.total()} had begun and got an error event {sorted(map(str, cut))}, "
        f"and {lost.total()} were lost. "
        f"`copies` fell after {noticed:.1f} s, and was 2 again after {replaced:.1f} s."
    )


def wait_for_copies(server: Server, count: int) -> float:
    """Returns the seconds that it took."""
    began = time.perf_counter()
    while listing(server)["copies"] != count:
        expect(time.perf_counter() - began < LONGEST_WAIT, f"never had {count} copies")
        time.sleep(0.05)
    return time.perf_counter() - began
