from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One measurement, and the bar that it has to reach, if it has one."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )
