import os
import pty
import re

import pytest

from engines.store import Store
from tests.mock_hub import REVISION


@pytest.fixture
def pulled(quintet, hub):
    """Two quantisations, of which the returned flags use one."""
    hub.publish("a/chat", {"m-Q4_K_M.gguf": bytes(2 * 10**6), "m-Q8_0.gguf": bytes(3 * 10**6)})
    assert "Downloading a/chat (3.0 MB)" in quintet.run("pull", *quintet.only(chat="a/chat:Q8_0"))
    flags = quintet.only(chat="a/chat")
    assert "take 2.0 MB" in quintet.run("pull", *flags)
    return flags


def stored(quintet):
    return {file.name for file in quintet.home.rglob("*.gguf")}


def test_licences_are_known_before_any_download(quintet, hub):
    printed = quintet.run("models", "--device", "cpu")
    assert re.search(r"nllb-200-distilled-600M +cpu +cc-by-nc-4.0 \(non-commercial\) +not fetched", printed)
    assert "unknown" not in printed + quintet.run("models", "--device", "cuda")
    assert hub.requests == 0


def test_what_is_unused_is_listed_and_goes_only_when_asked(quintet, pulled):
    used, unused = quintet.run("models", *pulled).split("Not used")
    assert re.search(r"a/chat +cpu +2.0 MB +cc-by-nc-4.0 \(non-commercial\) +ready", used)
    assert re.search(r"a/chat +download +3.0 MB", unused) and "2.0 MB" not in unused

    assert "--yes" in quintet.run("models", *pulled, "--prune", status=1)
    assert "not among" in quintet.run("models", *pulled, "--prune", "a/other", "--yes", status=1)
    keyboard, terminal = pty.openpty()
    for answer, left in ((b"\n", {"m-Q4_K_M.gguf", "m-Q8_0.gguf"}), (b"y\n", {"m-Q4_K_M.gguf"})):
        os.write(keyboard, answer)
        assert "Another configuration may use" in quintet.run("models", *pulled, "--prune", stdin=terminal)
        assert stored(quintet) == left
    os.close(keyboard)
    os.close(terminal)


def test_pruning_spares_what_is_in_use_or_is_not_quintets(quintet, pulled):
    theirs = ("mine.gguf", "chat/mine/mine-2.gguf", "chat/mine.partial/mine-3.gguf")
    for file in map(quintet.models.joinpath, theirs):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    [named] = quintet.models.rglob("m-Q4_K_M.gguf")
    before = stored(quintet)
    running = Store(quintet.models)
    assert REVISION[:12] in running.fetch(running.find("a/chat"), ["m-Q8_0.gguf"]).name
    assert "Kept" in quintet.run("models", *quintet.only(chat=named), "--prune", "--yes")
    assert stored(quintet) == before

    del running
    quintet.run("models", *quintet.only(), "--prune", "a/chat", "--yes")
    assert stored(quintet) == {"mine.gguf", "mine-2.gguf", "mine-3.gguf"}
