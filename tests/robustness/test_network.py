"""Nothing leaves the machine. strace sees the system calls of native code and of child processes too."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from scripts.benchmark.server import KEY
from scripts.quality.ocr_nets import lay_out
from scripts.soak.client import RIGHT, Manner, visit
from scripts.soak.errands import PATHS, Errands
from scripts.soak.server import Quintet
from tests.engines.embeddings.test_export import cls_then_dense

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs strace")

# Every socket that could reach a host, and the files and local daemons that a name look-up goes through.
ATTEMPT = re.compile(r"\b(connect|send\w+)\(.*(AF_INET|resolve)|\bopen\w*\(.*\"/etc/(hosts|resolv\.conf)\"")
USERS_VARIABLES = ("PATH", "LANG", "TESSDATA_PREFIX", "QUINTET_HOME", "QUINTET_API_KEY")


def under_strace(trace):
    """Connections are made to fail, so that a library at fault sends nothing from a test either."""
    calls = "connect,sendto,sendmsg,sendmmsg,?open,openat,execve"
    options = ("--follow-forks", "--seccomp-bpf", f"--trace={calls}", "--inject=connect:error=ENETUNREACH")
    return ["strace", *options, f"--output={trace}"]


def attempts(trace):
    return [line for line in trace.read_text().splitlines() if ATTEMPT.search(line)]


@contextmanager
def traced(folder, settings=""):
    """A server with a new user's home and variables: no `CI`, and no switch or consent file for telemetry."""
    (home := folder / "home").mkdir()
    unset = [f"--unset={name}" for name in os.environ if name not in USERS_VARIABLES]
    as_a_user = ["env", *unset, f"HOME={home}"]
    with Quintet(folder, settings=settings, wrapper=[*as_a_user, *under_strace(folder / "trace")]) as server:
        yield server
        strace, served, *_ = server.processes()
        served.terminate()  # some libraries report as the process ends
        assert not psutil.wait_procs([strace], timeout=60)[1]
    assert attempts(folder / "trace") == []
    assert [file for file in home.rglob("*") if file.is_file()] == []  # nor is a report kept for later


def outcome(server, errand):
    return asyncio.run(visit(server.address, "owner", KEY, errand, Manner())).outcome


def test_a_warm_server_reaches_for_nothing(quintet, tmp_path):
    errands = Errands(quintet)
    with traced(tmp_path) as server:
        assert [outcome(server, errands.new(service)) for service in PATHS] == [RIGHT] * 5


def test_nor_do_paddleocr_onnx_runtime_and_a_converter(quintet, tmp_path):
    (tmp_path / "models").mkdir()  # an empty store, so that OpenVINO exports the model in a child
    cls_then_dense(tmp_path / "parts").save(str(tmp_path / "encoder"))
    tables = {name: {"enabled": False} for name in ('chat."my/local"', "speech", "translation")}
    tables |= {"ocr": lay_out(tmp_path / "nets"), "embeddings": {"model": str(tmp_path / "encoder")}}
    lines = [f"{name}.{key} = {json.dumps(value)}" for name in tables for key, value in tables[name].items()]
    with traced(tmp_path, "\n".join(lines)) as server:
        assert outcome(server, Errands(quintet).ocr()) == RIGHT
        assert "PP-OCRv6" in server.ask("/v1/capabilities")
    assert '"engines.child"' in (tmp_path / "trace").read_text()


@pytest.mark.parametrize(
    "program",
    [
        "socket.socket().connect_ex(MOCK)",
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'hello', MOCK)",
        "socket.gethostbyname('localhost')",
    ],
)
def test_the_trace_shows_a_child_that_tries(program, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as mock,
        socket.socket(type=socket.SOCK_DGRAM) as datagram_mock,
    ):
        datagram_mock.bind(("127.0.0.1", 0))
        address = (datagram_mock if "DGRAM" in program else mock).getsockname()
        script = f"import os, socket\nMOCK = {address}\nos.wait() if os.fork() else {program}"
        subprocess.run([*under_strace(tmp_path / "trace"), sys.executable, "-S", "-c", script], check=True)
    assert attempts(tmp_path / "trace")
