"""What can go wrong in a pool, beyond what can in one engine."""

from engines.errors import EngineError


class AllCopiesFailed(EngineError):
    """Each copy that took the request died before it answered."""


class ClusterError(OSError):
    """Ray is not installed, cannot be reached, or cannot hold the pool."""
