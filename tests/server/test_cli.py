"""The `quintet` command, run as a user runs it."""

import base64
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from engines import hardware
from scripts.quality.ocr_pages import encode, render
from server.config import SINGLE_SERVICES
from tests.engines.speech.voices import mp3, spoken
from tests.support import KEY, Clients

QUINTET = Path(sys.executable).with_name("quintet")


@contextmanager
def started(*flags, **environment):
    """Yields the server's address, and all that it printed up to the command to try."""
    command = [QUINTET, "serve", "--port", "0", *flags]
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            printed = ""
            while not ("curl" in printed and printed.endswith("\n\n")):
                printed += (line := process.stdout.readline())
                assert line, printed
            yield printed.split("listening on ")[1].split("/v1")[0], printed
        finally:
            process.terminate()


def paste(printed, **environment):
    command = printed[printed.index("curl ") :]
    return subprocess.run(
        command, shell=True, env=os.environ | environment, capture_output=True, text=True
    ).stdout


def test_one_command_serves_all_five_at_once():
    with (
        started("--small", "--key-concurrency", "5", QUINTET_API_KEY=KEY) as (url, printed),
        closing(Clients(url)) as clients,
    ):
        assert all(name in printed for name in ("SmolLM2", "MiniLM", "whisper-base", "tesseract", "t5-small"))
        assert "failed" not in printed and KEY not in printed
        assert '"assistant"' in paste(printed, QUINTET_API_KEY=KEY)

        def post(path, **body):
            return clients.http.post(path, json=body).json()["text"]

        page = base64.b64encode(encode(render(["Їжак живе у лісі."]))).decode()
        question = [{"role": "user", "content": "What is the capital of France?"}]
        sdk = clients.sdk
        with ThreadPoolExecutor(5) as pool:
            chat = pool.submit(
                sdk.chat.completions.create, model="my/local", messages=question, temperature=0, stop="."
            )
            vectors = pool.submit(sdk.embeddings.create, model="any", input="Hello")
            speech = pool.submit(sdk.audio.transcriptions.create, model="any", file=("a.mp3", mp3(spoken())))
            ocr = pool.submit(post, "/v1/ocr", image_base64=page)
            translation = pool.submit(
                post, "/v1/translations", input="The house is old.", target_language="de"
            )
        assert "Paris" in chat.result().choices[0].message.content
        assert len(vectors.result().data[0].embedding) == 384
        assert "London" in speech.result().text
        assert ocr.result() == "Їжак живе у лісі."
        assert "Haus" in translation.result()
        assert [
            service["available_nodes"] for service in clients.http.get("/v1/capabilities").json()["data"]
        ] == [1] * 4


def test_a_first_start_makes_a_key_and_keeps_it_out_of_the_log(tmp_path):
    (tmp_path / "broken.gguf").write_bytes(b"not a model")
    config = tmp_path / "quintet.toml"
    config.write_text("".join(f"{name}.enabled = false\n" for name in SINGLE_SERVICES))
    home = tmp_path / "a home"
    flags = ("--config", config, "--chat-model", tmp_path / "broken.gguf")
    with started(*flags, QUINTET_HOME=str(home), QUINTET_API_KEY="") as (_, printed):
        assert (home / "owner.key").read_text().strip() not in printed
        assert "broken.gguf cannot be loaded" in printed
        assert '"capability"' in paste(printed)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--no-auth", "--host", "0.0.0.0"], "loopback"),
        (["--config", "missing.toml"], "missing.toml"),
        (["--chat-model", "missing.gguf"], "missing.gguf does not exist"),
        (["--key-concurrency", "0"], "key_concurrency"),
        (["--device", "gpu"], "quintet: server.device: should be"),
        ([], "in use"),
        pytest.param(
            ["--device", "cuda"],
            "no CUDA GPU",
            marks=pytest.mark.skipif(hardware.gpu_count(), reason="has a GPU"),
        ),
    ],
)
def test_a_mistake_stops_the_start_before_any_model_loads(flags, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [QUINTET, "serve", "--port", str(taken.getsockname()[1]), *flags]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr and "Traceback" not in result.stderr
