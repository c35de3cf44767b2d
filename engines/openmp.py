"""Keeps CTranslate2's threads awake between the thousands of small parallel loops of one decoding."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def load_aside(load: Callable[[], T]) -> T:
    """Load on a thread that then ends, and takes with it the team of OpenMP threads that loading starts.

    Once its threads outnumber the CPUs, idle ones included, libgomp sleeps at every barrier
    where it would have spun. Decoding then takes half as long again.
    """
    with ThreadPoolExecutor(1) as aside:
        return aside.submit(load).result()
