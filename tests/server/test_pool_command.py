"""`quintet serve --pool` on a Ray of its own, and on one that it cannot join."""

import base64
import os
import subprocess
from contextlib import closing
from importlib.util import find_spec

import psutil
import pytest

from scripts.quality.ocr_pages import encode, render
from tests.engines.speech.voices import mp3, spoken
from tests.server.scripted import say
from tests.server.test_cli import QUINTET, started
from tests.support import KEY, Clients, wait_until

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="the cluster extra is not installed")


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_one_command_serves_all_five_as_a_pool_and_takes_its_ray_with_it():
    earlier = set(psutil.Process().children(recursive=True))
    with (
        started("--small", "--pool", "team", QUINTET_API_KEY=KEY) as (url, printed),
        closing(Clients(url)) as clients,
    ):
        assert "failed" not in printed
        services = clients.http.get("/v1/capabilities").json()["data"]
        assert [(service["pool"], service["copies"]) for service in services] == [("team", 1)] * 4

        def post(path, **body):
            return clients.http.post(path, json=body).json()["text"]

        sdk = clients.sdk
        question = say("What is the capital of France?", model="team/local", temperature=0, stop=".")
        page = base64.b64encode(encode(render(["Їжак живе у лісі."]))).decode()
        assert "Paris" in sdk.chat.completions.create(**question).choices[0].message.content
        assert len(sdk.embeddings.create(model="any", input="Hello").data[0].embedding) == 384
        assert "London" in sdk.audio.transcriptions.create(model="any", file=("a.mp3", mp3(spoken()))).text
        assert post("/v1/ocr", image_base64=page) == "Їжак живе у лісі."
        assert "Haus" in post("/v1/translations", input="The house is old.", target_language="de")
        its_own = set(psutil.Process().children(recursive=True)) - earlier
    assert len(its_own) > 5
    wait_until(lambda: not any(map(is_alive, its_own)), 90)


def test_a_wrong_token_is_explained(local_ray):
    import ray

    address = ray.get_runtime_context().gcs_address
    result = subprocess.run(
        [QUINTET, "serve", "--small", "--port", "0", "--pool", "team", "--ray-address", address],
        env=os.environ | {"QUINTET_API_KEY": KEY, "RAY_AUTH_TOKEN": "wrong"},
        capture_output=True,
        text=True,
    )
    assert result.returncode and "Traceback" not in result.stderr
    assert f"cannot join Ray at {address}" in result.stderr
