"""Which model and device a service ends up with. The hub is a server on loopback that only says no."""

import http.server
import sys
import threading
from types import SimpleNamespace

import pytest
from huggingface_hub import HfApi

from engines import loading
from engines.errors import LoadError
from engines.loading import Loader
from engines.settings import ServiceSettings
from engines.store import Store, hub
from tests.server.scripted import ScriptedEngine


@pytest.fixture
def fake_hub(monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(b'{"id": "a/default", "sha": "1", "siblings": []}')

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status = 0, 403
        monkeypatch.setattr(hub, "model_info", HfApi(f"http://127.0.0.1:{server.server_port}").model_info)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def loader(monkeypatch, tmp_path):
    module = SimpleNamespace(
        fetch=lambda settings, store: store.find(settings.model), load=lambda *_: ScriptedEngine()
    )
    monkeypatch.setitem(sys.modules, "engines.speech.load", module)
    defaults = {"model": "a/default", "small_model": str(tmp_path), "device": "cpu"}
    return lambda **settings: Loader(
        "speech", ServiceSettings(**defaults | settings), Store(tmp_path / "store")
    )


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refused_default_gives_way_to_the_small_model_until_a_pull_succeeds(
    fake_hub, loader, tmp_path, status
):
    fake_hub.status = status
    for _ in range(2):
        _, description = loader().load()
        assert description.model == str(tmp_path)
        assert f"refused a/default (HTTP {status})" in description.notes[0]
    assert fake_hub.requests == 1

    fake_hub.status = 200
    assert loader().pull() == "a/default"
    _, description = loader().load()
    assert (description.model, description.notes, fake_hub.requests) == ("a/default", (), 2)


def test_a_broken_hub_is_not_a_refusal(fake_hub, loader):
    fake_hub.status = 400
    with pytest.raises(LoadError, match=r"could not be downloaded.*--small"):
        loader().load()


def test_a_named_model_is_never_replaced(fake_hub, loader):
    with pytest.raises(LoadError, match="refused a/default"):
        loader(small_model=None).load()


def test_auto_takes_the_gpu_only_after_a_trial_and_says_why_not(monkeypatch, loader, tmp_path):
    (gpu_model := tmp_path / "large").mkdir()
    models = {"model": str(tmp_path), "cuda_model": str(gpu_model)}
    monkeypatch.setattr(loading.hardware, "gpu_count", lambda: 1)
    monkeypatch.setattr(loading.hardware, "free_gpu_memory", lambda: {0: 2**34})
    order = []
    monkeypatch.setattr(loading, "call_in_child", lambda *_: order.append("trial"))
    _, description = loader(device="auto", **models).load(before_gpu=lambda: order.append("wait"))
    assert (description.model, description.device, order) == (str(gpu_model), "cuda", ["wait", "trial"])

    def abort(*_):
        raise LoadError("libcublas.so.12 is not found")

    monkeypatch.setattr(loading, "call_in_child", abort)
    _, description = loader(device="auto", **models).load()
    assert (description.model, description.device) == (str(tmp_path), "cpu")
    assert "libcublas" in description.notes[0]
    with pytest.raises(LoadError, match="libcublas"):
        loader(device="cuda", **models).load()
