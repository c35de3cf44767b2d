"""How every command speaks on standard error, and how it ends."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler
from queue import Full, Queue

from tqdm import tqdm

from engines.errors import LoadError
from engines.worker import EngineThread
from server.config import ConfigError

logger = logging.getLogger(__name__)

UNWRITTEN_LINES = 10_000
FLUSH_SECONDS = 1


def run_and_exit(command: Callable[[], None], verbose: bool) -> None:
    with _logging_aside(verbose):
        status = _status_of(command)
    if any(isinstance(thread, EngineThread) for thread in threading.enumerate()):
        os._exit(status)  # native code that is still loading would crash as Python is torn down around it
    sys.exit(status)


def _status_of(command: Callable[[], None]) -> int:
    try:
        command()
    except (ConfigError, LoadError, OSError) as error:
        logger.error("quintet: %s", error)
        return 1
    except KeyboardInterrupt:
        return 130
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0


class DroppingHandler(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(Full):
            super().enqueue(record)


@contextmanager
def _logging_aside(verbose: bool) -> Iterator[None]:
    """A thread writes the log, so that a full disk or an unread pipe loses lines and stops nothing."""
    lines: Queue[logging.LogRecord | None] = Queue(UNWRITTEN_LINES)
    own = logging.DEBUG if verbose else logging.INFO
    levels = {"engines": own, "server": own, "asyncio": logging.ERROR, "uvicorn": logging.ERROR}
    for package, level in levels.items():
        source = logging.getLogger(package)
        source.addHandler(DroppingHandler(lines))
        source.setLevel(level)
        source.propagate = False  # some libraries give the root logger a handler of their own
    writer = threading.Thread(target=_write, args=[lines], name="log", daemon=True)
    writer.start()
    try:
        yield
    finally:
        with suppress(Full):
            lines.put_nowait(None)
        writer.join(FLUSH_SECONDS)


def _write(lines: Queue[logging.LogRecord | None]) -> None:
    """Above any progress bars. Blocked here, it must hold no lock: neither tqdm's nor that of sys.stderr."""
    while record := lines.get():
        with suppress(OSError), tqdm.external_write_mode(sys.stderr, nolock=True):
            os.write(sys.stderr.fileno(), f"{record.message}\n".encode(errors="replace"))
