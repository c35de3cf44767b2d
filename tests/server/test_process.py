"""The server as a process: signals, TLS, and its log."""

import json
import os
import pty
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest

from server.config import SINGLE_SERVICES
from tests.server.scripted import say, scripted_server
from tests.server.test_cli import QUINTET
from tests.server.test_overload import announce
from tests.support import KEY, Clients, wait_until

CHAT = "/v1/chat/completions"


@pytest.fixture
def serve(tmp_path):
    """Starts the small chat model, or no model. Yields the process and its address."""

    @contextmanager
    def start(*flags, chat=False, grace=120, **options):
        config = tmp_path / "quintet.toml"
        tables = [*SINGLE_SERVICES, *([] if chat else ['chat."my/local"'])]
        config.write_text(
            f"server.shutdown_grace = {grace}\n" + "".join(f"{x}.enabled = false\n" for x in tables)
        )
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


def test_a_request_that_outlasts_the_grace_gets_503_even_if_it_is_still_arriving(serve):
    with (
        serve("--key-concurrency", "1", grace=0) as (process, url),
        closing(Clients(url)) as clients,
        announce(clients, 1000) as arriving,
    ):
        wait_until(lambda: clients.http.post(CHAT, json=say("hi")).status_code == 429)
        process.terminate()
        assert json.load(arriving.getresponse())["error"]["code"] == "provider_unavailable"
        assert process.wait(60) == 0


def test_python_is_not_torn_down_around_a_model_that_is_still_loading():
    program = """if True:
        import atexit, threading
        from engines.settings import ServiceSettings
        from engines.worker import Worker
        from server.commands.console import run_and_exit
        atexit.register(print, "torn down")
        worker = Worker("slow", ServiceSettings(model="m"), threading.Event().wait)
        run_and_exit(lambda: (worker.start(), worker.stop(), exit(7)), verbose=False)"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stdout) == (7, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_log_on_a_full_disk_stops_no_thread():
    program = """if True:
        from engines.errors import log_fault
        from server.commands.console import run_and_exit
        run_and_exit(lambda: (log_fault(ValueError()), print("went on")), verbose=False)"""
    with Path("/dev/full").open("w") as full:
        assert subprocess.check_output([sys.executable, "-c", program], stderr=full) == b"went on\n"


def test_a_client_that_offers_http2_is_answered_in_http1():
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    with scripted_server() as (clients, _):
        assert clients.http.post(CHAT, json=say("hi"), headers=offer).status_code == 200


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
        for _ in range(3):
            with socket.create_connection((httpx.URL(url).host, httpx.URL(url).port), 30) as connection:
                connection.sendall(b"not HTTP\r\n\r\n")
                assert connection.recv(100).startswith(b"HTTP/1.1 400")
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
