"""The system packages that Quintet needs, found by what they provide."""

import ctypes
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from scripts.bootstrap.commands import SetupError, run, say

SHARE = (Path("/usr/share"), Path("/usr/local/share"))
INSTALL_COMMANDS = {
    # One stale source fails the update, though the others have the packages.
    "apt-get": "{sudo}apt-get update; {sudo}apt-get install -y --no-install-recommends {names}",
    "dnf": "{sudo}dnf install -y {names}",
    "pacman": "{sudo}pacman -S --needed {names}",
}


@dataclass(frozen=True)
class Need:
    is_met: Callable[[], object]
    names: tuple[str, str, str]
    """The package, for each manager in INSTALL_COMMANDS."""


def _library(name: str) -> bool:
    try:
        return bool(ctypes.CDLL(name))
    except OSError:
        return False


def _shared(pattern: str) -> bool:
    return any(any(folder.glob(pattern)) for folder in SHARE)


def _program(name: str) -> Need:
    return Need(lambda: shutil.which(name), (name, name, name))


def _tesseract_data(language: str, fedora_name: str) -> Need:
    def is_met() -> bool:
        file = f"{language}.traineddata"
        own = Path(os.environ.get("TESSDATA_PREFIX", os.devnull), file)
        return own.exists() or _shared(f"tess*/**/{file}")

    return Need(is_met, (f"tesseract-ocr-{language}", fedora_name, f"tesseract-data-{language}"))


TO_INSTALL = (
    Need(lambda: find_spec("ensurepip"), (f"python3.{sys.version_info.minor}-venv", "python3", "python")),
    Need(lambda: shutil.which("cc") and shutil.which("c++"), ("g++", "gcc-c++", "gcc")),
)
TO_SERVE = (
    Need(lambda: _library("libGL.so.1"), ("libgl1", "libglvnd-glx", "libglvnd")),
    Need(lambda: _library("libglib-2.0.so.0"), ("libglib2.0-0", "glib2", "glib2")),
    Need(lambda: _library("libgomp.so.1"), ("libgomp1", "libgomp", "gcc")),
    _tesseract_data("eng", "tesseract-langpack-eng"),
    _tesseract_data("ukr", "tesseract-langpack-ukr"),
    _tesseract_data("osd", "tesseract-osd"),
)
TO_TEST = (
    Need(
        lambda: _shared("fonts/**/DejaVuSerif.ttf"), ("fonts-dejavu-core", "dejavu-fonts-all", "ttf-dejavu")
    ),
    Need(
        lambda: _shared("fonts/**/LiberationSans-Regular.ttf"),
        ("fonts-liberation", "liberation-fonts", "ttf-liberation"),
    ),
    *map(_program, ("curl", "espeak-ng", "strace")),
)
TO_TEST_ALL = (_program("chromium"),)


def provide(needs: Sequence[Need], *, root: bool) -> None:
    """Install what is missing, as root on Debian or Ubuntu. Elsewhere, stop with the command that does."""
    missing = [need for need in needs if not need.is_met()]
    if not missing:
        return
    for column, (manager, template) in enumerate(INSTALL_COMMANDS.items()):
        if shutil.which(manager):
            names = " ".join(need.names[column] for need in missing)
            command = template.format(sudo="" if root else "sudo ", names=names)
            if not root or manager != "apt-get":
                raise SetupError(
                    f"system packages are missing. Install them, and run this again:\n\n{command}\n"
                )
            say(f"installing {names}")
            run("sh", "-c", command, DEBIAN_FRONTEND="noninteractive")
            return
    names = " ".join(need.names[0] for need in missing)
    say(f"going on, though what Debian calls {names} seems to be missing")
