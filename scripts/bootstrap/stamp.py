"""What an environment was made from, so that a later run can tell at once whether it still fits."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path


@dataclass(frozen=True)
class Stamp:
    checkout: str
    python: str
    recipe: str = ""
    """A digest of pyproject.toml and the set-up code; empty while an installation is under way."""
    flavour: str | None = None
    extras: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, file: Path) -> "Stamp | None":
        try:
            return cls(**json.loads(file.read_text()))
        except (OSError, ValueError, TypeError):
            return None

    def write(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=2))

    def satisfies(self, wanted: "Stamp") -> bool:
        return self == replace(wanted, extras=sorted({*wanted.extras, *self.extras}))

    def can_become(self, wanted: "Stamp") -> bool:
        """A virtual environment holds absolute paths, so it survives neither a move nor another Python."""
        return (self.checkout, self.python) == (wanted.checkout, wanted.python)
