"""Imports for engines that load side by side."""

import importlib
import threading
from typing import Any

_lock = threading.RLock()


def import_alone(module: str) -> Any:
    """Import one module at a time: large libraries deadlock or half-load when two threads import them."""
    with _lock:
        return importlib.import_module(module)
