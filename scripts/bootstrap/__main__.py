"""Usage: python -m scripts.bootstrap serve|test|ci [THAT SCRIPT'S ARGUMENTS]"""

import argparse
import fcntl
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from scripts.bootstrap import flavour, system
from scripts.bootstrap.commands import SetupError, say
from scripts.bootstrap.environment import Environment

CHECKOUT = Path(__file__).resolve().parents[2]
NO_CUDA_BUILD = """\
this machine has a GPU, but llama.cpp cannot be built for it: {cause}.
Install a CUDA toolkit that your driver supports (https://developer.nvidia.com/cuda-downloads),
and run this again. Or leave the GPU unused:

{on_cpu}
"""


class Script(NamedTuple):
    path: str
    extras: set[str]
    needs: tuple[system.Need, ...]


SCRIPTS = {
    "serve": Script("scripts/serve", set(), system.TO_SERVE),
    "test": Script("scripts/test", {"dev"}, system.TO_SERVE + system.TO_TEST),
    "ci": Script(".ci/run", {"dev", "cluster"}, system.TO_SERVE + system.TO_TEST + system.TO_TEST_ALL),
}


def main(checkout: Path, arguments: Sequence[str]) -> None:
    match arguments:
        case ["serve" | "test" | "ci" as script, *flags]:
            pass
        case _:
            sys.exit("usage: scripts/setup serve|test|ci")
    if {"-h", "--help"} & set(flags) and not (checkout / ".venv/bin/quintet").exists():
        sys.exit(f"{SCRIPTS[script].path} sets Quintet up first, which takes minutes. See docs/install.md.")
    try:
        with _alone_in(checkout):
            set_up(checkout, script, _read(flags))
    except flavour.NoCudaBuild as error:
        command = shlex.join([str(checkout / SCRIPTS[script].path), *flags])
        on_cpu = f"{command} --device cpu" if script == "serve" else f"CUDA_VISIBLE_DEVICES= {command}"
        sys.exit("quintet: " + NO_CUDA_BUILD.format(cause=error, on_cpu=on_cpu))
    except (SetupError, OSError) as error:
        sys.exit(f"quintet: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def set_up(checkout: Path, script: str, flags: argparse.Namespace) -> None:
    cpu_only = flags.device == "cpu" or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    environment = Environment(checkout)
    stamp = environment.stamp()
    build = flavour.choose(cpu_only=cpu_only, installed=stamp.flavour if stamp else None)
    wanted = environment.wanted(build, SCRIPTS[script].extras | ({"cluster"} if flags.pool else set()))
    ready = environment.satisfies(wanted)
    needs = (*(() if ready else system.TO_INSTALL), *SCRIPTS[script].needs)
    if sys.platform == "linux":
        system.provide(needs, root=os.geteuid() == 0)
    if not ready:
        environment.install(wanted, build, check_gpu=not cpu_only)


def _read(flags: Sequence[str]) -> argparse.Namespace:
    """Those of the server's flags that bear on what is installed."""
    parser = argparse.ArgumentParser(prog="quintet serve", add_help=False, allow_abbrev=False)
    parser.add_argument("--device")
    parser.add_argument("--pool")
    return parser.parse_known_args(flags)[0]


@contextmanager
def _alone_in(checkout: Path) -> Iterator[None]:
    folder = os.open(checkout, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("waiting for another set-up of this checkout")
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


if __name__ == "__main__":
    main(CHECKOUT, sys.argv[1:])
