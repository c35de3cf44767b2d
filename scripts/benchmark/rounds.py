"""Runs one row: a warm-up, then rounds in which the contenders take turns on the same new inputs."""

from collections.abc import Callable, Sequence

from scripts.benchmark.server import Failure, Server
from scripts.benchmark.trials import Trial

Figures = dict[str, list[Sequence[float]]]


def play(
    servers: Sequence[Server], draw: Callable[[bool], Trial], rounds: int
) -> tuple[Figures, dict[str, str]]:
    """Each round's figures for those who finished all, and why the others did not."""
    figures: Figures = {server.contender.name: [] for server in servers}
    absent = {}
    for number in range(rounds + 1):
        trial = draw(number == 0)
        for server in reversed(servers) if number % 2 else servers:
            if (name := server.contender.name) in figures:
                try:
                    with server.turn():
                        figures[name].append(trial(server))
                except Exception as error:  # one contender's trouble must not cost the rest of the run
                    del figures[name]
                    absent[name] = " ".join((str(error) if type(error) is Failure else repr(error)).split())
    return {name: values[1:] for name, values in figures.items()}, absent
