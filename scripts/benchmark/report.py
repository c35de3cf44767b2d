"""The results in words: for the terminal, and as a markdown table."""

from collections.abc import Sequence

from scripts.benchmark.results import QUINTET, Figure, Ratio, Result, ratios

Measured = Sequence[tuple[Figure, Result]]


def summary(figure: Figure, result: Result) -> str:
    return "\n  ".join(
        [figure.title, _ours(figure, result), *_peers(figure, result), *_verdicts(figure, result)]
    )


def table(measured: Measured) -> str:
    lines = ["| Work | Quintet | Peers | Peer's time over ours: median (range) |", "|---|---|---|---|"]
    for figure, result in measured:
        ours = _ours(figure, result).removeprefix(f"{QUINTET}: ")
        cells = [
            figure.title,
            ours,
            "<br>".join(_peers(figure, result)),
            "<br>".join(_verdicts(figure, result)),
        ]
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    runs = dict.fromkeys(result.run for _, result in measured)
    return "\n".join([*lines, "", *(f"Measured on {run}." for run in runs), ""])


def _entries(figure: Figure, result: Result) -> dict[str, str]:
    shown = {name: f"{name}: {figure.unit.show(value)}" for name, value in result.medians().items()}
    return shown | {name: f"{name}: absent ({reason})" for name, reason in result.absent.items()}


def _ours(figure: Figure, result: Result) -> str:
    return _entries(figure, result)[QUINTET]


def _peers(figure: Figure, result: Result) -> list[str]:
    return [entry for name, entry in _entries(figure, result).items() if name != QUINTET]


def _verdicts(figure: Figure, result: Result) -> list[str]:
    if figure.limit is not None and QUINTET in result.rounds:
        verdict = "met" if result.medians()[QUINTET] < figure.limit else "missed"
        return [f"limit {figure.unit.show(figure.limit)}: {verdict}"]
    return [
        f"{ratio.median:.2f}x ({ratio.lowest:.2f} to {ratio.highest:.2f}) against {ratio.peer}; "
        f"aim {ratio.target:g}x: {ratio.verdict}"
        if isinstance(ratio, Ratio)
        else f"not measured against {ratio}"
        for ratio in ratios(figure, result)
    ]
