"""Usage: python -m scripts.benchmark [ROW OR SERVICE ...] [--rounds N] [--data FOLDER] [--out FOLDER]

Needs the `bench` extra, the nets that scripts/test installs, and an idle machine. Ollama takes part
if it is on PATH. In the output folder, a row's new results replace its old ones, and other rows keep theirs.
"""

import argparse
import os
import platform
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import date
from functools import partial
from itertools import groupby
from pathlib import Path

from scripts.benchmark import chart, report, results
from scripts.benchmark.contenders import THREADS
from scripts.benchmark.inputs import Inputs
from scripts.benchmark.results import QUINTET, Figure, Result
from scripts.benchmark.rounds import play
from scripts.benchmark.rows import ROWS
from scripts.benchmark.server import Server


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.benchmark", epilog=f"rows: {', '.join(ROWS)}")
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help="a row, or the part of its name before the dot"
    )
    parser.add_argument("--rounds", type=int, default=3, help="after the warm-up (default: %(default)s)")
    parser.add_argument("--data", type=Path, default=os.environ.get("QUINTET_TEST_DATA"))
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[2] / "docs/performance")
    arguments = parser.parse_args()
    if not arguments.data:
        parser.error("name the folder that holds data/ with --data or QUINTET_TEST_DATA")
    if arguments.rounds < 1:
        parser.error("--rounds should be at least 1")
    if unknown := set(arguments.rows).difference(*map(_names, ROWS)):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")

    for ending in (signal.SIGTERM, signal.SIGHUP):  # or frozen servers would be left behind
        signal.signal(ending, signal.default_int_handler)
    chosen = [name for name in ROWS if not arguments.rows or _names(name) & set(arguments.rows)]
    failed = False
    for figure, result in _measure(chosen, arguments.data / "data", arguments.rounds):
        print(report.summary(figure, result), flush=True)
        _publish(arguments.out, figure, result)
        failed |= QUINTET in result.absent
    sys.exit(int(failed))


def _names(row: str) -> set[str]:
    return {row, row.partition(".")[0]}


def _measure(names: Sequence[str], data: Path, rounds: int) -> Iterator[tuple[Figure, Result]]:
    run = f"{date.today()} ({_processor()}; cores: {THREADS}; rounds: {rounds})"
    for lineup, neighbours in groupby(names, lambda name: ROWS[name].lineup):
        servers = [Server(contender) for contender in lineup]
        with ExitStack() as stack:
            for server in servers:
                stack.callback(server.stop)
            for name in neighbours:
                figures, absent = play(servers, partial(ROWS[name].draw, Inputs(data, seed=name)), rounds)
                for index, figure in enumerate(ROWS[name].figures):
                    values = {who: [each[index] for each in theirs] for who, theirs in figures.items()}
                    yield figure, Result(values, absent, run)


def _publish(folder: Path, figure: Figure, result: Result) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    results.save(folder / "results.json", {figure.title: result})
    saved = results.load(folder / "results.json")
    measured = [
        (each, saved[each.title]) for row in ROWS.values() for each in row.figures if each.title in saved
    ]
    (folder / "table.md").write_text(report.table(measured))
    (folder / "chart.svg").write_text(chart.draw(measured))


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return named[1] if named else platform.machine()


if __name__ == "__main__":
    main()
