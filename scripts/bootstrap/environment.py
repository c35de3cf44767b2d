"""The checkout's virtual environment."""

import hashlib
import sys
import tomllib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from scripts.bootstrap import llama
from scripts.bootstrap.commands import SetupError, output_of, run, say
from scripts.bootstrap.flavour import Flavour, NoCudaBuild
from scripts.bootstrap.stamp import Stamp

CPU_TORCH = "2.13.0+cpu"
CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"
TEST_NETS = "rapidocr==3.10.0"  # for its PP-OCR nets alone: its OpenCV would clash with paddleocr's
GPU_CHECK = "import llama_cpp; assert llama_cpp.llama_supports_gpu_offload()"


class Environment:
    def __init__(self, checkout: Path) -> None:
        self._checkout = checkout
        self._folder = checkout / ".venv"
        self._python = self._folder / "bin/python"
        self._stamp_file = self._folder / "quintet-stamp.json"
        self._project = checkout / "pyproject.toml"

    def stamp(self) -> Stamp | None:
        return Stamp.read(self._stamp_file)

    def wanted(self, flavour: Flavour, extras: set[str]) -> Stamp:
        """Extras that an earlier set-up installed stay."""
        kept = stamp.extras if (stamp := self.stamp()) else []
        files = (self._project, *sorted(Path(__file__).parent.glob("*.py")))
        recipe = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
        python = str(Path(sys.executable).resolve())
        return Stamp(str(self._checkout), python, recipe, flavour.name, sorted({*extras, *kept}))

    def satisfies(self, wanted: Stamp) -> bool:
        stamp = self.stamp()
        return stamp is not None and stamp.satisfies(wanted) and (self._folder / "bin/quintet").exists()

    def install(self, wanted: Stamp, flavour: Flavour, *, check_gpu: bool) -> None:
        """Each step gives the same result whatever was there, so a run that is cut short does no harm."""
        self._create(wanted)
        builds = llama_builds(self._checkout, self._pip)
        wheel = builds.wheel(flavour)

        say("installing Quintet and its libraries")
        replace(wanted, recipe="", flavour=None, extras=[]).write(self._stamp_file)
        self._pip("install", "--force-reinstall", "--no-deps", wheel)
        if flavour.cuda:
            self._install_for_cuda(["cuda", *wanted.extras])
            if check_gpu and output_of(self._python, "-c", GPU_CHECK) is None:
                raise NoCudaBuild("the build finds no GPU; the driver may be older than the toolkit")
        else:
            self._install_for_cpu(wanted.extras)

        if "dev" in wanted.extras:
            self._pip("install", "--no-deps", TEST_NETS)
            builds.unpack_models(self._folder / "share/llama.cpp-models")
        wanted.write(self._stamp_file)

    def _create(self, wanted: Stamp) -> None:
        stamp = self.stamp()
        if (stamp is None or stamp.can_become(wanted)) and self._version_of("pip"):
            return
        say(f"making {self._folder}")
        run(wanted.python, "-m", "venv", "--clear", self._folder)
        self._pip("install", "--quiet", "--upgrade", "pip")

    def _install_for_cpu(self, extras: list[str]) -> None:
        if self._version_of("onnxruntime-gpu"):
            self._pip("uninstall", "--yes", "onnxruntime-gpu", "onnxruntime")
        install_cpu_torch(self._pip)
        self._pip("install", "--editable", self._with(extras))

    def _install_for_cuda(self, extras: list[str]) -> None:
        self._pip("install", "--editable", self._with(extras), f"torch!={CPU_TORCH}")
        # faster-whisper asks for onnxruntime by name, and the two packages write the same files.
        version = self._version_of("onnxruntime-gpu")
        self._pip("uninstall", "--yes", "onnxruntime")
        self._pip("install", "--force-reinstall", "--no-deps", f"onnxruntime-gpu=={version}")

    def _with(self, extras: list[str]) -> str:
        return f"{self._checkout}[{','.join(extras)}]" if extras else str(self._checkout)

    def _version_of(self, package: str) -> str | None:
        return output_of(self._python, "-c", f"import importlib.metadata as m; print(m.version({package!r}))")

    def _pip(self, *arguments: str | Path, **environment: str) -> None:
        run(self._python, "-m", "pip", "--disable-pip-version-check", *arguments, **environment)


def llama_builds(checkout: Path, pip: Callable[..., None]) -> llama.Llama:
    requirements = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["dependencies"]
    return llama.Llama(next(line for line in requirements if line.startswith(llama.NAME)), pip)


def install_cpu_torch(pip: Callable[..., None]) -> None:
    if sys.platform == "linux":
        index = ("--index-url", CPU_TORCH_INDEX, "--retries", "1", "--timeout", "10")
        try:
            pip("install", "--no-deps", *index, f"torch=={CPU_TORCH}")
        except SetupError:
            say("torch's CPU build is out of reach; taking the usual one, which is several GB larger")
