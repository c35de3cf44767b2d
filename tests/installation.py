"""The `quintet` command with a home of its own, and one sound request for each service."""

import base64
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from scripts.quality.ocr_pages import encode, render
from tests.engines.speech.voices import mp3, spoken
from tests.support import KEY, LOAD_SECONDS, Clients, wait_until

SERVICES = ("chat", "embeddings", "speech", "ocr", "translation")


class Installation:
    def __init__(self, folder, environment=None, command=Path(sys.executable).with_name("quintet")):  # noqa: B008
        self.folder = folder
        self.home = folder / "home"
        self.models = self.home / "models"
        self.command = [command]
        self.environment = {"QUINTET_HOME": str(self.home), "QUINTET_API_KEY": KEY} | (environment or {})

    def only(self, **models):
        """Flags that leave just these services on, with these models."""
        lines = []
        for kind in SERVICES:
            table = 'chat."my/local"' if kind == "chat" else kind
            setting = f"model = {json.dumps(str(models[kind]))}" if kind in models else "enabled = false"
            lines.append(f"{table}.{setting}\n")
        return self.configured("".join(lines))

    def configured(self, toml):
        with tempfile.NamedTemporaryFile("w", suffix=".toml", dir=self.folder, delete=False) as file:
            file.write(toml)
        return "--device", "cpu", "--config", file.name

    def run(self, *arguments, status=0, stdin=subprocess.DEVNULL):
        """All that the command prints."""
        result = subprocess.run(
            [*self.command, *arguments], stdin=stdin, stdout=subprocess.PIPE, text=True, **self._options()
        )
        assert result.returncode == status and "Traceback" not in result.stdout, result.stdout
        return result.stdout

    @contextmanager
    def serve(self, *flags):
        """Yields once the server listens, while its models still load."""
        command = [*self.command, "serve", "--port", "0", *flags]
        with (
            tempfile.NamedTemporaryFile(dir=self.folder) as log,
            subprocess.Popen(command, stdout=log, **self._options()) as process,
        ):
            try:
                with closing(Running(process, Path(log.name))) as server:
                    yield server
            finally:
                process.kill()

    def _options(self):
        return {"env": os.environ | self.environment, "cwd": self.folder, "stderr": subprocess.STDOUT}


class Running(Clients):
    def __init__(self, process, log):
        self.process = process
        self.log = log.read_text
        super().__init__(self.wait_for(r"listening on (\S+)/v1")[1])

    def wait_for(self, pattern):
        wait_until(lambda: re.search(pattern, self.log()) or self.process.poll() is not None, LOAD_SECONDS)
        assert self.process.poll() is None, self.log()
        return re.search(pattern, self.log())

    def loaded(self):
        self.wait_for("Try it")
        return self

    def check(self, *kinds, address="my/local"):
        """Each of these services, on its small model, gives the right answer."""
        for kind in kinds:
            response, expected = self._ask(kind, address)
            assert response.status_code == 200 and expected in response.text, response.text

    def failure(self, kind):
        response, _ = self._ask(kind, "my/local")
        assert response.status_code == 503, response.text
        return response.json()["error"]["message"]

    def _ask(self, kind, address):
        def post(path, **body):
            return self.http.post(f"/v1/{path}", json=body)

        match kind:
            case "chat":
                question = [{"role": "user", "content": "What is the capital of France?"}]
                return post(
                    "chat/completions", model=address, messages=question, temperature=0, stop="."
                ), "Paris"
            case "embeddings":
                return post("embeddings", input="Hello"), '"embedding"'
            case "speech":
                return self.http.post("/v1/audio/transcriptions", files={"file": mp3(spoken())}), "London"
            case "ocr":
                page = base64.b64encode(encode(render(["Їжак живе у лісі."]))).decode()
                return post("ocr", image_base64=page), "Їжак живе у лісі."
            case "translation":
                return post("translations", input="The house is old.", target_language="de"), "Haus"
