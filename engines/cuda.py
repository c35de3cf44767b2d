"""NVIDIA's libraries, from the packages that the `cuda` extra installs, and the error for when CUDA fails."""

import ctypes
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from engines.errors import LoadError

# What ctranslate2 (CUDA 12) and onnxruntime (CUDA 13) ask for by bare name. Each follows those it needs.
LIBRARIES = (
    "libcudart.so.*",
    "libnvJitLink.so.*",
    "libnvrtc.so.*",
    "libcublasLt.so.*",
    "libcublas.so.*",
    "libcurand.so.*",
    "libcufft.so.*",
    "libcudnn.so.*",
)


class CudaUnusable(LoadError):
    """The settings require CUDA, and it does not work. The server must not start."""

    @classmethod
    def because(cls, device: str, cause: str) -> "CudaUnusable":
        remedy = "With --device auto, what cannot use a GPU runs on the CPU"
        return cls(f"device is {device}, but {cause.rstrip('.')}. {remedy}.")


@cache
def preload_libraries() -> None:
    """Once a library is loaded, the linker finds it by name, with no LD_LIBRARY_PATH."""
    folders = [folder for entry in sys.path for folder in sorted(Path(entry).glob("nvidia/*/lib"))]
    for pattern in LIBRARIES:
        for library in (file for folder in folders for file in folder.glob(pattern)):
            # An engine that needs it says so at its first inference; the others can still use the GPU.
            with suppress(OSError):
                ctypes.CDLL(str(library), ctypes.RTLD_LOCAL)  # local, so that CUDA 12 and 13 do not mix
