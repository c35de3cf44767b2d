"""How every command speaks on standard error: its log, and its last word after a mistake."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from engines.errors import LoadError
from server.config import ConfigError


class AboveBars(logging.Handler):
    """Writes to standard error without breaking the progress bars there."""

    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), sys.stderr)


@contextmanager
def reporting(verbose: bool) -> Iterator[None]:
    for package in ("engines", "server"):
        logger = logging.getLogger(package)
        logger.addHandler(AboveBars())
        logger.setLevel(logging.DEBUG if verbose else logging.INFO)
        logger.propagate = False  # some libraries give the root logger a handler of their own
    try:
        yield
    except (ConfigError, LoadError, OSError) as error:
        sys.exit(f"quintet: {error}")
