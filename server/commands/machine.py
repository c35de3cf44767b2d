"""What `quintet doctor` looks at before it loads a model."""

import platform
import shutil
import tempfile
from importlib import metadata

from packaging.requirements import Requirement

from engines import hardware
from engines.store.disk import readable
from server.commands.findings import REINSTALL, Finding
from server.config import home

RUNTIMES = ("llama-cpp-python", "openvino", "ctranslate2", "torch")
LITTLE_ROOM = 10**9


def processor() -> Finding:
    text = f"{hardware.usable_cores()} cores, {readable(hardware.free_memory())} of memory free"
    return Finding("ok", "machine", f"{platform.system()} {platform.machine()}, {text}")


def gpus(*, required: bool) -> Finding:
    if free := hardware.free_gpu_memory():
        return Finding(
            "ok", "GPU", ", ".join(f"cuda:{gpu} has {readable(size)} free" for gpu, size in free.items())
        )
    if required or shutil.which("nvidia-smi"):
        remedy = "Run nvidia-smi to check the driver, and look at CUDA_VISIBLE_DEVICES. Or use --device cpu."
        return Finding("FAIL" if required else "note", "GPU", "no CUDA GPU is visible", remedy)
    return Finding("ok", "GPU", "none; the engines run on the CPU")


def storage() -> Finding:
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home()).close()
    except OSError as error:
        remedy = "Set QUINTET_HOME to a folder that this user may write to."
        return Finding("FAIL", "storage", f"{home()}: {error.strerror}", remedy)
    text = f"{home()} has {readable(free := shutil.disk_usage(home()).free)} free"
    if free < LITTLE_ROOM:
        return Finding("note", "storage", text, "`quintet models --prune` may free some.")
    return Finding("ok", "storage", text)


def libraries() -> Finding:
    """Holds what is installed against the bounds that this release of Quintet declares."""
    faults = []
    for wanted in map(Requirement, metadata.requires("quintet-server") or ()):
        if wanted.marker is None or wanted.marker.evaluate({"extra": ""}):
            # The GPU build of onnxruntime takes the usual one's place.
            found = _version(wanted.name) or _version(f"{wanted.name}-gpu")
            if not found or not wanted.specifier.contains(found, prereleases=True):
                faults.append(f"{wanted} is needed, and {found or 'none'} is installed")
    if faults:
        return Finding("FAIL", "libraries", "; ".join(faults), REINSTALL)
    versions = ", ".join(f"{name} {_version(name)}" for name in RUNTIMES)
    return Finding("ok", "libraries", f"Python {platform.python_version()}, {versions}")


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
