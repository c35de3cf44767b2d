"""A real server on a loopback port, and clients that hold every answer against the spec."""

import http.client
import json
import os
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import httpx
import jsonschema
import openai
import pytest

from server.config import Config, load_config, model_store
from server.key_file import StoredKey, digest, editing_keys, new_key
from server.keys import Keys
from server.local import local_ensemble
from server.serve import Server, listen

KEY = "test-key"
LOAD_SECONDS = 1800  # a first run downloads and converts


def shared_file(relative):
    """A path under QUINTET_TEST_DATA, such as "data/speech/manifest.jsonl". Skips the test if unset."""
    if not (folder := os.environ.get("QUINTET_TEST_DATA")):
        pytest.skip("QUINTET_TEST_DATA is not set")
    return Path(folder) / relative


def store():
    """The user's own store, so that models are fetched and converted once for serving and for tests."""
    return model_store()


def config_with(server=None, **services):
    """The small models, with only the named services on: `config_with(ocr={}, chat={"slots": 2})`."""
    tables = load_config(small=True, key_concurrency=64).model_dump()
    tables["server"].update(server or {})
    for kind, table in tables.items():
        if kind not in ("server", "pool"):
            service = table["my/local"] if kind == "chat" else table
            service.update(services.get(kind, {"enabled": False}))
    return Config.model_validate(tables)


def add_key(home, name, **rights):
    key = new_key()
    with editing_keys(home) as keys:
        keys.append(StoredKey(name=name, sha256=digest(key.encode()), created=datetime.now(UTC), **rights))
    return key


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


@cache
def _spec():
    return json.loads(shared_file("spec/openapi.json").read_text())


def _resolve(node):
    if "$ref" in node:
        _, _, group, name = node["$ref"].split("/")
        return _spec()["components"][group][name]
    return node


def check_against_spec(response):
    operation = _spec()["paths"].get(response.request.url.path.removeprefix("/v1"), {})
    if not (operation := operation.get(response.request.method.lower())):
        return
    assert str(response.status_code) in operation["responses"], f"the spec has no {response.status_code} here"
    expected = _resolve(operation["responses"][str(response.status_code)])
    for header in expected.get("headers", ()):
        assert header in response.headers
    media_type = response.headers["content-type"].partition(";")[0]
    assert media_type in expected["content"]
    if media_type == "application/json":
        schema = {**expected["content"][media_type]["schema"], "components": _spec()["components"]}
        jsonschema.Draft202012Validator(schema).validate(json.loads(response.read()))


class Clients:
    """`http` is plain and `sdk` is the official client. Pass `extensions=OFF_SPEC` for an opt-in format."""

    def __init__(self, url, key=KEY):
        self.url = url
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=300,
            event_hooks={"response": [self._check]},
        )
        self.sdk = openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)

    def refusal(self, path, status=400, code="invalid_request_error", **request):
        """POST, expect an error, and return its message."""
        response = self.http.post(path, **request)
        assert (response.status_code, response.json().get("error", {}).get("code")) == (status, code), (
            response.text
        )
        return response.json()["error"]["message"]

    def send_unread(self, path, body):
        """POST and read nothing. Closing the returned connection is a client leaving."""
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"))
        connection.request(
            "POST", path, json.dumps(body), {"Authorization": self.http.headers["Authorization"]}
        )
        return connection

    def close(self):
        self.http.close()
        self.sdk.close()

    @staticmethod
    def _check(response):
        if os.environ.get("QUINTET_TEST_DATA") and not response.request.extensions.get("off_spec"):
            check_against_spec(response)


OFF_SPEC = {"off_spec": True}


@contextmanager
def serving(config, ensemble=None, keys=Keys(KEY)):  # noqa: B008
    """Serve real models, and wait for them; or serve the given ensemble as it is."""
    real = ensemble is None
    ensemble = ensemble or local_ensemble(config, store())
    listener = listen("127.0.0.1", 0)
    clients = Clients(f"http://127.0.0.1:{listener.getsockname()[1]}")
    server = Server(config.server, ensemble, keys)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        wait_until(lambda: server.started)
        if real:
            services = ensemble.by_name().values()
            wait_until(lambda: all(service.status().state != "loading" for service in services), LOAD_SECONDS)
            assert [
                status.reason for service in services if (status := service.status()).state == "failed"
            ] == []
        yield clients
    finally:
        clients.close()
        server.should_exit = True
        thread.join()
