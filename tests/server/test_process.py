"""The server as a process: signals, TLS, and its log."""

import json
import os
import pty
import shutil
import signal
import ssl
import subprocess
from contextlib import closing, contextmanager

import httpx
import pytest

from server.config import SINGLE_SERVICES
from tests.server.scripted import say, scripted_server
from tests.server.test_cli import QUINTET
from tests.support import KEY, Clients, wait_until

CHAT = "/v1/chat/completions"


@pytest.fixture
def serve(tmp_path):
    """Starts the small chat model, or no model. Yields the process and its address."""

    @contextmanager
    def start(*flags, chat=False, **options):
        config = tmp_path / "quintet.toml"
        tables = [*SINGLE_SERVICES, *([] if chat else ['chat."my/local"'])]
        config.write_text("server.shutdown_grace = 120\n" + "".join(f"{x}.enabled = false\n" for x in tables))
        command = [QUINTET, "serve", "--small", "--port", "0", "--config", config, *flags]
        options = {"stdout": subprocess.PIPE, "env": os.environ | {"QUINTET_API_KEY": KEY}} | options
        with subprocess.Popen(command, text=True, **options) as process:
            try:
                yield process, process.stdout and process.stdout.readline().split()[4].removesuffix("/v1")
            finally:
                process.kill()

    return start


def test_after_sigterm_a_running_reply_is_finished_and_a_new_request_gets_503(serve):
    schema = {"name": "digits", "schema": {"type": "string", "pattern": "^[0-9]{200}$"}}
    long_reply = say("Write.", response_format={"type": "json_schema", "json_schema": schema})
    with serve(chat=True) as (process, url), closing(Clients(url)) as clients:
        wait_until(lambda: clients.http.get("/readyz").status_code == 200, 1800)
        with closing(clients.send_unread(CHAT, long_reply)) as running:
            wait_until(lambda: clients.sdk.models.retrieve("my/local").inflight)
            process.send_signal(signal.SIGTERM)
            wait_until(lambda: clients.http.get("/readyz").json() == {"status": "stopping"})
            with closing(Clients(url)) as newcomer:
                assert "shutting down" in newcomer.refusal(CHAT, 503, "provider_unavailable", json=say("hi"))
            assert json.load(running.getresponse())["choices"][0]["finish_reason"] == "stop"
        assert process.wait(60) == 0


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls(serve, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with serve("--tls-cert", certificate, "--tls-key", key) as (_, url):
        assert url.startswith("https://")
        trust = ssl.create_default_context(cafile=certificate)
        assert httpx.get(f"{url}/healthz", verify=trust, timeout=60).status_code == 200
    with serve("--tls-cert", certificate, stdout=None, stderr=subprocess.PIPE) as (process, _):
        assert "PEM pair" in process.stderr.read() and process.wait() == 1


def test_a_log_that_nobody_reads_stops_no_request(serve):
    with serve(stderr=subprocess.PIPE) as (process, url), closing(Clients(url)) as clients:
        ids = [clients.http.get("/healthz", timeout=30).headers["X-Request-Id"] for _ in range(1000)]
        process.terminate()
        assert process.wait(60) == 0
        assert ids[0] in process.stderr.readline()


def test_quiet_leaves_the_lines_out(serve):
    with serve("--quiet", stderr=subprocess.PIPE) as (process, url):
        assert httpx.get(f"{url}/healthz", timeout=60).status_code == 200
        process.terminate()
        assert process.stderr.read() == ""


def test_a_terminal_gets_a_link_that_signs_in(serve, tmp_path):
    reader, terminal = pty.openpty()
    environment = os.environ | {"QUINTET_HOME": str(tmp_path), "QUINTET_API_KEY": ""}
    with serve(stdout=terminal, env=environment), os.fdopen(reader) as screen, os.fdopen(terminal, "w"):
        link = next(line for line in screen if "browser" in line).split()[-1]
        url, ticket = link.split("#ticket=")
        answer = httpx.post(f"{url}web/sign-in", headers={"X-Ticket": ticket}, timeout=60).json()
    assert answer["key"] == (tmp_path / "owner.key").read_text().strip() != ticket


@pytest.mark.parametrize("options", [{}, {"keys": None}], ids=["with keys", "without"])
def test_only_a_configured_origin_may_call_from_a_browser(options):
    app, stranger = "https://app.example", "https://stranger.example"
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    with scripted_server({"cors_origins": [app]}, **options) as (clients, _):
        for origin, allowed in [(app, app), (stranger, None)]:
            preflight = httpx.options(clients.url + CHAT, headers={"Origin": origin, **asking})
            assert preflight.headers.get("Access-Control-Allow-Origin") == allowed
        answer = clients.http.post(CHAT, json=say("hi"), headers={"Origin": app})
        assert (answer.status_code, answer.headers["Access-Control-Allow-Origin"]) == (200, app)
