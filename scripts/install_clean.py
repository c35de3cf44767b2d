"""Usage: python -m scripts.install_clean wheel|git FOLDER

Installs Quintet for the CPU into a new environment in FOLDER, as docs/install.md tells a user to: from a
wheel of this checkout, or from its last commit by a git URL. tests/test_installed.py then tries it.
"""

import sys
import venv
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.bootstrap import flavour
from scripts.bootstrap.__main__ import CHECKOUT
from scripts.bootstrap.commands import run
from scripts.bootstrap.environment import install_cpu_torch, llama_builds


def install(form: str, folder: Path) -> None:
    venv.create(folder, with_pip=True)
    pip = partial(run, folder / "bin/python", "-m", "pip", "--quiet", PIP_COMPILE="false")
    install_cpu_torch(pip)
    llama = llama_builds(CHECKOUT, pip).wheel(flavour.choose(cpu_only=True, installed=None))
    if form == "git":
        pip("install", llama, f"git+{CHECKOUT.as_uri()}")
    else:
        with TemporaryDirectory() as built:
            pip("wheel", "--no-deps", "--wheel-dir", built, CHECKOUT)
            pip("install", llama, *Path(built).iterdir())
    pip("check")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["wheel" | "git" as form, folder]:
            install(form, Path(folder).absolute())
        case _:
            sys.exit(__doc__)
