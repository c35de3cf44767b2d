import json
from pathlib import Path
from typing import Any


def read_records(path: Path) -> list[Any]:
    """A JSON Lines file. As bytes, because text would also split at a line separator inside a string."""
    return [json.loads(line) for line in path.read_bytes().splitlines()]
