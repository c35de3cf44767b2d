"""Quintet as `python -m scripts.install_clean` installs it: outside the checkout, with nothing converted."""

import os
from pathlib import Path

import pytest

from tests.installation import SERVICES, Installation

FOLDER = os.environ.get("QUINTET_TEST_INSTALLED")
PAGE = Path(__file__).parents[1] / "server/web"


@pytest.mark.skipif(
    not FOLDER, reason="QUINTET_TEST_INSTALLED names no clean installation; .ci/run makes one"
)
def test_all_five_services_and_the_page_answer(tmp_path):
    quintet = Installation(tmp_path, {"PYTHONPATH": ""}, Path(FOLDER, "bin/quintet"))
    with quintet.serve("--small", "--device", "cpu") as server:
        server.loaded().check(*SERVICES)
        scripts = [f"/web/{file.name}" for file in PAGE.glob("*.js")]
        assert scripts
        for path in ("/", "/openapi.json", "/metrics", *scripts):
            assert server.http.get(path).status_code == 200, path
