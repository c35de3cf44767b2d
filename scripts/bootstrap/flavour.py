"""Which build of llama.cpp this machine needs."""

import hashlib
import os
import platform
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from scripts.bootstrap.commands import SetupError, output_of, say

CPUINFO = Path("/proc/cpuinfo")
USUAL_TOOLKITS = ("/usr/local/cuda", "/opt/cuda")
# x86 also lists flags that come and go with the kernel, and those are no reason to build again.
X86_INSTRUCTIONS = re.compile(r"sse|ssse|avx|amx|apx|fma|f16c|bmi|abm|adx|movbe|popcnt|gfni|vaes|sha")


class NoCudaBuild(SetupError):
    """There is a GPU, and llama.cpp cannot be made to use it."""


@dataclass(frozen=True)
class Flavour:
    """All that a build depends on. Builds are native, so one that differs in any of it may crash here."""

    host: str
    cmake_args: str
    nvcc: str | None = None
    cuda: str = ""
    """The toolkit's release and the GPUs' compute capabilities; empty for a CPU build."""

    @property
    def name(self) -> str:
        digest = hashlib.sha256(repr((self.host, self.cmake_args, self.cuda)).encode()).hexdigest()
        return f"{'cuda' if self.cuda else 'cpu'}-{digest[:12]}"


def choose(*, cpu_only: bool, installed: str | None) -> Flavour:
    """CUDA where there is a GPU. With `cpu_only` the CPU, unless the CUDA build is there and can stay."""
    host = f"{platform.machine()} {' '.join(platform.libc_ver())} {instruction_sets()}"
    cmake_args = f"-DLLAVA_BUILD=OFF {os.environ.get('CMAKE_ARGS', '')}".strip()
    for_cpu = Flavour(host, cmake_args)
    if not (gpus := _compute_capabilities()):
        return for_cpu
    if toolkit := _toolkit():
        nvcc, release = toolkit
        for_cuda = Flavour(host, f"{cmake_args} -DGGML_CUDA=ON", nvcc, f"{release} {gpus}")
        if not cpu_only or installed == for_cuda.name:
            return for_cuda
    if cpu_only:
        return for_cpu
    raise NoCudaBuild("the CUDA toolkit's compiler, nvcc, is not on PATH or under CUDA_HOME")


def instruction_sets(cpuinfo: Path = CPUINFO) -> str:
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    if not (line := re.search(r"^(flags|Features)\s*:(.*)", text, re.MULTILINE)):
        return ""
    return " ".join(
        sorted(flag for flag in line[2].split() if line[1] != "flags" or X86_INSTRUCTIONS.match(flag))
    )


def _compute_capabilities() -> str:
    if not shutil.which("nvidia-smi"):
        return ""
    listed = output_of("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    if not listed:
        say("setting up for the CPU, because nvidia-smi reports no working GPU. Run nvidia-smi to see why.")
    return " ".join(sorted(set((listed or "").split())))


def _toolkit() -> tuple[str, str] | None:
    """The CUDA compiler and its release."""
    home = os.environ.get("CUDA_HOME")
    named = (os.environ.get("CUDACXX"), home and f"{home}/bin/nvcc", shutil.which("nvcc"))
    for nvcc in (*named, *(f"{folder}/bin/nvcc" for folder in USUAL_TOOLKITS)):
        if nvcc and (release := re.search(r"release ([\d.]+)", output_of(nvcc, "--version") or "")):
            return nvcc, release[1]
    return None
