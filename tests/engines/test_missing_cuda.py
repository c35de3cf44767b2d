"""`quintet serve` with a real engine, where the driver shows a GPU and using it aborts the process."""

import os
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

from tests.engines import mock_gpu
from tests.support import KEY, LOAD_SECONDS

ONLY_TRANSLATION = """
chat."my/local".enabled = false
embeddings.enabled = false
speech.enabled = false
ocr.enabled = false
"""


@contextmanager
def server(folder, device):
    mock_gpu.driver(folder, [24 * 2**30], "libcuda.so.1")
    (folder / "quintet.toml").write_text(ONLY_TRANSLATION)
    command = [sys.executable, "-c", "from server.cli import main; main()", "serve", "--small", "--port", "0"]
    with subprocess.Popen(
        [*command, "--device", device, "--config", folder / "quintet.toml"],
        env={**os.environ, "LD_LIBRARY_PATH": str(folder), "QUINTET_API_KEY": KEY},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def said_at_start(process):
    """Up to the first request that it suggests, or to its end."""
    lines = []
    for line in process.stdout:
        if line.startswith("Try it"):
            break
        lines.append(line)
    return "".join(lines)


def test_auto_serves_from_the_cpu_and_says_why(tmp_path):
    with server(tmp_path, "auto") as process:
        said = said_at_start(process)
        assert f"translation runs on the CPU because CUDA failed: {mock_gpu.LAST_WORDS}" in said
        url = said.partition("listening on ")[2].split()[0]
        body = {"input": "Good morning.", "source_language": "en", "target_language": "de"}
        answer = httpx.post(
            f"{url}/translations", json=body, headers={"Authorization": f"Bearer {KEY}"}, timeout=300
        )
        assert "Morgen" in answer.text


@pytest.mark.parametrize(
    ("device", "cause"),
    [("cuda", f"a trial run failed: {mock_gpu.LAST_WORDS}"), ("cuda:1", "the driver shows cuda:0")],
)
def test_cuda_refuses_to_start(tmp_path, device, cause):
    with server(tmp_path, device) as process:
        said = said_at_start(process)
        assert f"device is {device}, but {cause}" in said
        assert process.wait(LOAD_SECONDS) == 1
