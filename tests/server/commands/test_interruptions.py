"""Real servers whose downloads and conversions are killed, run out of disk, or meet each other."""

import os
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.checkpoints import fetch_checkpoint
from tests.support import wait_until


def progress(server):
    [entry] = server.http.get("/v1/models").json()["data"]
    return entry["progress"] or {"task": "", "done": 0}


def large_files(folder):
    return [file.name for file in folder.rglob("*") if file.is_file() and file.stat().st_size > 10**6]


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def start_two(quintet, flags):
    """Both must answer. Returns their logs."""
    with quintet.serve(*flags) as first, quintet.serve(*flags) as second:
        for server in (first, second):
            server.loaded().check("chat")
        return first.log() + second.log()


def test_after_a_kill_in_a_download_two_servers_fetch_it_once(quintet, hub, gguf):
    hub.publish("a/chat", {"model.gguf": gguf.read_bytes()})
    hub.stalled_file = "model.gguf"
    with quintet.serve(*(flags := quintet.only(chat="a/chat"))) as server:
        wait_until(lambda: progress(server)["done"], 120)
        shown = progress(server)
        assert shown["task"] == "Downloading a/chat" and shown["done"] < shown["total"] == gguf.stat().st_size
        server.process.kill()
    assert "unfinished" in quintet.run("models", *quintet.only())

    hub.go_on.set()
    start_two(quintet, flags)
    assert hub.downloads == {"model.gguf": 2}
    assert large_files(quintet.folder) == ["model.gguf"]


def test_after_a_kill_in_a_conversion_two_servers_convert_it_once(quintet, small_chat):
    with quintet.serve(*(flags := quintet.only(chat=fetch_checkpoint(small_chat)))) as server:
        wait_until(lambda: list(quintet.models.rglob("model.gguf")), 300)
        converters = psutil.Process(server.process.pid).children()
        server.process.kill()
    wait_until(lambda: all(map(has_ended, converters)))

    finished_first = any(
        not folder.suffix for folder in (quintet.models / "chat").iterdir() if folder.is_dir()
    )
    assert start_two(quintet, flags).count("Converting") == (0 if finished_first else 1)
    assert large_files(quintet.folder) == ["model.gguf"]


@pytest.fixture
def small_disk(quintet):
    """Gives the command a home on a disk of that size, in a mount namespace that ends with it."""

    def mount(size):
        quintet.home.mkdir()
        script = f'mount -t tmpfs -o size={size} disk {shlex.quote(str(quintet.home))} && exec "$@"'
        prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "-"]
        if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode:
            pytest.skip("this user cannot mount a small disk")
        quintet.command[:0] = prefix

    return mount


def home_of(server, quintet):
    return Path(f"/proc/{server.process.pid}/root{quintet.home}")


def test_a_download_that_cannot_fit_is_not_begun(quintet, hub, small_disk):
    hub.publish("a/chat", {"model.gguf": bytes(30 * 10**6)})
    small_disk(20 * 10**6)
    printed = quintet.run("pull", *quintet.only(chat="a/chat"), status=1)
    assert "has 20 MB free, and 30 MB are needed" in printed and "QUINTET_HOME" in printed
    assert not hub.downloads


def test_a_disk_that_is_full_from_the_start(quintet, hub, small_disk):
    hub.publish("a/chat", {"model.gguf": b"weights"})
    small_disk(4096)
    quintet.command[-1:-1] = ["sh", "-c", 'head -c 4096 /dev/zero > "$QUINTET_HOME/filler"; exec "$@"', "-"]
    assert "is full. Free some space" in quintet.run("pull", *quintet.only(chat="a/chat"), status=1)


def test_a_disk_that_fills_during_a_download(quintet, hub, small_disk):
    hub.publish("a/chat", {"model.gguf": bytes(30 * 10**6)})
    hub.stalled_file = "model.gguf"
    small_disk(40 * 10**6)
    with quintet.serve(*quintet.only(chat="a/chat", ocr="tesseract:ukr+eng")) as server:
        wait_until(lambda: progress(server)["done"], 120)
        with (home_of(server, quintet) / "filler").open("wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, 20 * 10**6)
        hub.go_on.set()
        assert "is full. Free some space" in server.loaded().failure("chat")
        assert large_files(home_of(server, quintet)) == ["filler"]
        server.check("ocr")


def test_a_disk_that_fills_during_a_conversion(quintet, small_disk, small_chat):
    small_disk(20 * 10**6)
    with quintet.serve(*quintet.only(chat=fetch_checkpoint(small_chat))) as server:
        assert "is full. Free some space" in server.loaded().failure("chat")
        assert large_files(home_of(server, quintet)) == []
