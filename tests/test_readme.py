"""The README's requests, run in order in one shell. Only the port is changed."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.installation import Installation
from tests.support import store

README = Path(__file__).parents[1] / "README.md"
ADDRESS = "http://127.0.0.1:8000"


def examples():
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", README.read_text(), re.MULTILINE | re.DOTALL):
        if language == "python":
            yield shlex.join([sys.executable, "-c", code])
        elif language == "sh" and re.search("^(curl|export) ", code, re.MULTILINE):
            yield code


def test_the_examples_work_as_written(tmp_path):
    home = tmp_path / ".local/share/quintet"
    home.mkdir(parents=True)
    store().folder.mkdir(parents=True, exist_ok=True)
    (home / "models").symlink_to(store().folder)
    (tmp_path / ".curlrc").write_text("fail-with-body\nno-progress-meter\n")
    script = "\n".join(examples())
    assert ADDRESS in script

    with Installation(tmp_path, {"QUINTET_HOME": str(home), "QUINTET_API_KEY": ""}).serve(
        "--small"
    ) as server:
        result = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script.replace(ADDRESS, server.loaded().url)],
            env={"HOME": str(tmp_path), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert result.returncode == 0, result.stdout + result.stderr
    assert '"assistant"' in result.stdout
