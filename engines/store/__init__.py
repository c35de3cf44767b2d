"""Fetches, converts and caches model files."""

from engines.store.source import Source
from engines.store.store import Store

__all__ = ["Source", "Store"]
