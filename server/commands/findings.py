"""What `quintet doctor` says, and the remedies that it knows."""

import re
import signal
from dataclasses import dataclass
from typing import Literal

REINSTALL = "In a checkout, delete .venv and run scripts/serve. Else install Quintet into a new environment."
REMEDIES = {
    r"the hub refused": "Run `quintet pull` with the same flags to ask the hub again.",
    r"libGL\.|libglib|libgthread|libgomp": "Run `sudo apt-get install -y libgl1 libglib2.0-0 libgomp1`.",
    r"CUDA|libcu": "Follow docs/gpu.md, or use --device cpu.",
    rf"signal {signal.SIGILL:d}\)": "llama-cpp-python was built for another CPU. Build it on this machine.",
    rf"signal {signal.SIGKILL:d}\)|bad_alloc|MemoryError": "Memory ran out. Free some, or use --small.",
    r"No module named|cannot import|undefined symbol|cannot open shared object": REINSTALL,
    r"Permission denied|Read-only file system": "Set QUINTET_HOME to a folder that this user may write to.",
}


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
    remedy: str | None = None

    def __str__(self) -> str:
        line = f"{self.verdict:4}  {self.subject:14} {self.text}"
        return f"{line}\n{'':21}{self.remedy}" if self.remedy else line


def remedy_for(failure: str) -> str | None:
    return next((remedy for sign, remedy in REMEDIES.items() if re.search(sign, failure)), None)
