"""What was measured, the ratios that follow from it, and the file in which runs add up."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

QUINTET = "Quintet"
FASTEST = "the fastest"


@dataclass(frozen=True)
class Unit:
    name: str
    scale: float = 1
    """Measurements are in seconds, bytes and cores."""

    def show(self, value: float) -> str:
        return f"{float(f'{value * self.scale:.3g}'):g} {self.name}"


@dataclass(frozen=True)
class Figure:
    """Less is better in each."""

    title: str
    unit: Unit
    targets: Mapping[str | tuple[str, ...], float] = field(default_factory=dict)
    """The ratio to reach against a peer, the faster of several, or FASTEST."""
    limit: float | None = None


@dataclass(frozen=True)
class Result:
    rounds: dict[str, list[float]]
    absent: dict[str, str]
    """The reason, for each contender that has no rounds."""
    run: str
    """The machine and the day."""

    def medians(self) -> dict[str, float]:
        return {name: median(values) for name, values in self.rounds.items()}


@dataclass(frozen=True)
class Ratio:
    """The peer's time over Quintet's, round by round, since a round's inputs are the same for both."""

    peer: str
    median: float
    lowest: float
    highest: float
    target: float

    @classmethod
    def of(cls, peer: str, theirs: Sequence[float], ours: Sequence[float], target: float) -> "Ratio":
        ratios = [their / our for their, our in zip(theirs, ours, strict=True)]
        return cls(peer, median(ratios), min(ratios), max(ratios), target)

    @property
    def verdict(self) -> str:
        return "met" if self.median >= self.target else "missed" if self.median >= 1 else "slower"


def ratios(figure: Figure, result: Result) -> Iterator[Ratio | str]:
    """One for each target; or, where Quintet or all its peers are absent, the name of those peers."""
    medians = result.medians()
    for wanted, target in figure.targets.items():
        named: Iterable[str] = (
            medians if wanted == FASTEST else [wanted] if isinstance(wanted, str) else wanted
        )
        present = [name for name in named if name in medians and name != QUINTET]
        if present and QUINTET in medians:
            peer = min(present, key=medians.__getitem__)
            yield Ratio.of(peer, result.rounds[peer], result.rounds[QUINTET], target)
        else:
            yield wanted if isinstance(wanted, str) else " or ".join(wanted)


def load(path: Path) -> dict[str, Result]:
    """By the title of their figure."""
    saved = json.loads(path.read_text()) if path.exists() else {}
    return {title: Result(**fields) for title, fields in saved.items()}


def save(path: Path, new: Mapping[str, Result]) -> None:
    merged = {title: asdict(result) for title, result in {**load(path), **new}.items()}
    path.write_text(json.dumps(merged, indent=1) + "\n")
