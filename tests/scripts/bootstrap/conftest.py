import os
import shutil

import pytest

from scripts.bootstrap import flavour


class Machine:
    """A PATH that holds only the programs that a test puts there. Their calls are recorded."""

    def __init__(self, folder):
        self.bin = folder / "bin"
        self.bin.mkdir()
        self.log = folder / "calls"
        self.log.touch()
        for name in ("env", "sh", "mkdir", "cp", "rm"):
            (self.bin / name).symlink_to(shutil.which(name))

    def program(self, name, script="", folder=None):
        file = (folder or self.bin) / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f'#!/bin/sh\necho "{name} $*" >> "{self.log}"\n{script}\n')
        file.chmod(0o755)

    def gpu(self, capability="8.9"):
        self.program("nvidia-smi", f"echo {capability}")

    def toolkit(self, release="13.0", folder=None):
        self.program("nvcc", f"echo 'Cuda compilation tools, release {release}, V{release}.88'", folder)

    def calls(self):
        """Those since the last time of asking."""
        calls = self.log.read_text().splitlines()
        self.log.write_text("")
        return calls


@pytest.fixture
def machine(tmp_path, monkeypatch):
    made = Machine(tmp_path)
    monkeypatch.setenv("PATH", os.fspath(made.bin))
    monkeypatch.setenv("XDG_CACHE_HOME", os.fspath(tmp_path / "cache"))
    for name in ("CMAKE_ARGS", "CUDACXX", "CUDA_HOME", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(flavour, "USUAL_TOOLKITS", ())
    return made
