"""Running other programs, and telling the user about it."""

import shlex
import subprocess
import sys
from pathlib import Path


class SetupError(Exception):
    """The set-up cannot go on. The message says why, and what to do."""


def say(message: str) -> None:
    print(f"quintet: {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, **environment: str) -> None:
    """Run a program in the user's sight."""
    words = [str(word) for word in command]
    assignments = [f"{name}={value}" for name, value in environment.items()]
    if subprocess.run(["env", *assignments, *words], stdin=subprocess.DEVNULL).returncode:
        raise SetupError(f"this command failed, for the reason given above it: {shlex.join(words)}")


def output_of(*command: str | Path) -> str | None:
    """What a program prints, or None if it is missing or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
