"""Calls a function in a child process, where a crash or a heavy import cannot hurt the server."""

import logging
import os
import pickle
import pkgutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress

from engines.errors import LoadError

logger = logging.getLogger(__name__)


def call_in_child(function: str, *arguments: object, tick: Callable[[], object] = lambda: None) -> None:
    """Call `"module:function"`, and `tick` while it runs. Raises LoadError with its last words."""
    command = [sys.executable, "-P", "-m", __name__]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output) as child,
    ):
        assert child.stdin
        pickle.dump((function, arguments), child.stdin)
        child.stdin.flush()
        while child.returncode is None:
            tick()
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.2)
        if child.returncode:
            output.seek(0)
            logger.debug("%s failed:\n%s", function, said := output.read().strip())
            last_line = said.rpartition("\n")[2]
            signal = f" (ended by signal {-child.returncode})" if child.returncode < 0 else ""
            raise LoadError(last_line + signal)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent's end of the pipe closes
    os._exit(1)


def _main() -> None:
    function, arguments = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        pkgutil.resolve_name(function)(*arguments)
    except Exception as error:
        print("\n" + (" ".join(str(error).split()) or type(error).__name__), file=sys.stderr, flush=True)
        os._exit(1)


if __name__ == "__main__":
    _main()
