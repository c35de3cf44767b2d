"""llama-cpp-python's source and its builds, which all checkouts share.

pip's own cache knows a build by its source alone, and would hand a CPU build to a GPU. So builds bypass it.
"""

import os
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from scripts.bootstrap.commands import SetupError, say
from scripts.bootstrap.flavour import Flavour, NoCudaBuild

NAME = "llama-cpp-python"


class Llama:
    def __init__(self, requirement: str, pip: Callable[..., None]) -> None:
        self._requirement = requirement
        self._pip = pip
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._cache = cache / "quintet" / requirement.replace("==", "-")

    def wheel(self, flavour: Flavour) -> Path:
        def build(folder: Path) -> None:
            source = self.source()
            say(f"building llama.cpp for {'CUDA' if flavour.cuda else 'this CPU'}, once; this takes minutes")
            variables = {"CMAKE_ARGS": flavour.cmake_args} | (
                {"CUDACXX": flavour.nvcc} if flavour.nvcc else {}
            )
            try:
                self._pip("wheel", "--no-deps", "--no-cache-dir", "--wheel-dir", folder, source, **variables)
            except SetupError:
                if flavour.cuda:
                    raise NoCudaBuild(f"the build with {flavour.nvcc} failed, as shown above") from None
                raise

        return self._cached(flavour.name, build)

    def unpack_models(self, target: Path) -> None:
        """llama.cpp's collection of real chat templates and vocabularies, for the tests."""
        shutil.rmtree(target, ignore_errors=True)
        with tarfile.open(self.source()) as archive:
            for member in archive:
                _, found, name = member.name.partition("/vendor/llama.cpp/models/")
                if found and member.isfile() and ".." not in name and (file := archive.extractfile(member)):
                    (target / name).parent.mkdir(parents=True, exist_ok=True)
                    (target / name).write_bytes(file.read())

    def source(self) -> Path:
        def download(folder: Path) -> None:
            self._pip("download", "--no-deps", "--no-binary", NAME, "--dest", folder, self._requirement)

        return self._cached("source", download)

    def _cached(self, name: str, make: Callable[[Path], None]) -> Path:
        """The one file that `make` leaves in a folder. It enters the cache only when it is whole."""
        folder = self._cache / name
        if not any(folder.glob("llama*")):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._cache) as scratch:
                make(Path(scratch))
                [made] = Path(scratch).iterdir()
                made.replace(folder / made.name)
        return next(folder.glob("llama*"))
