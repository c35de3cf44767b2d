"""python -m scripts.pool_benchmark [--rounds N]"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from operator import sub, truediv
from statistics import median

from scripts.benchmark.client import expect
from scripts.benchmark.server import Server
from scripts.pool_benchmark.failover import kill_a_copy, wait_for_copies
from scripts.pool_benchmark.measures import latency, throughput
from scripts.pool_benchmark.nodes import Cluster, two_nodes
from server.table import aligned

FRONTS = {"process": 0, "one": 1, "two": 2}
"""By the pool's name, its copies."""

Rounds = dict[str, dict[str, list[float]]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.pool_benchmark")
    parser.add_argument("--rounds", type=int, default=5, help="timed rounds; 0 only kills a copy")
    rounds = parser.parse_args().rounds
    with two_nodes() as cluster, ExitStack() as stack:
        # The pool of two goes first, while each node still has room for one of its copies.
        fronts = {name: stack.enter_context(cluster.front(name, FRONTS[name])) for name in reversed(FRONTS)}
        wait_for_copies(fronts["two"], 2)
        expect(len({copy.ppid() for copy in cluster.copies("two")}) == 2, "both copies are on one node")
        if rounds > 0:
            print(_report(_play(cluster, list(fronts.values()), rounds)), flush=True)
        print(kill_a_copy(cluster, fronts["two"]))


def _play(cluster: Cluster, fronts: list[Server], rounds: int) -> Rounds:
    """They take turns, after a warm-up. None is frozen meanwhile, as Ray would take that for a death."""
    figures: Rounds = defaultdict(lambda: defaultdict(list))
    for measure in (latency, partial(throughput, stream=False), partial(throughput, stream=True)):
        for number in range(rounds + 1):
            for server in reversed(fronts) if number % 2 else fronts:
                for title, value in measure(cluster, server, number).items():
                    if number:
                        figures[title][server.contender.name].append(value)
    return figures


def _report(figures: Rounds) -> str:
    rows: list[tuple[str, ...]] = [
        ("Median (range)", "One process", "One copy", "Two copies", "A pool adds", "Two over one")
    ]
    for title, by_front in figures.items():
        process, one, two = (by_front[name] for name in FRONTS)
        added = _spread(map(sub, one, process)) if title.endswith(", ms") else ""
        ratio = _spread(map(truediv, two, one)) if title.endswith("a second") else ""
        rows.append((title, *map(_spread, (process, one, two)), added, ratio))
    return aligned(rows)


def _spread(rounds: Iterable[float]) -> str:
    values = sorted(rounds)
    decimals = 2 if abs(median(values)) < 10 else 1
    return f"{median(values):.{decimals}f} ({values[0]:.{decimals}f} to {values[-1]:.{decimals}f})"


if __name__ == "__main__":
    main()
