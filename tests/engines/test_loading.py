"""Which model and device a service ends up with. The hub is a server on loopback that only says no."""

import http.server
import sys
import threading
from types import SimpleNamespace

import pytest
from huggingface_hub import HfApi

from engines import hardware, loading
from engines.cuda import CudaUnusable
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


def test_a_refused_cuda_model_gives_way_to_the_usual_one(fake_hub, loader, tmp_path, monkeypatch):
    (usual := tmp_path / "usual").mkdir()
    monkeypatch.setattr(hardware, "free_gpu_memory", lambda: {0: 2**34})
    monkeypatch.setattr(loading, "call_in_child", lambda *_: None)
    _, description = loader(device="auto", model=str(usual), cuda_model="a/large").load()
    assert (description.model, description.device) == (str(usual), "cuda")
    assert description.notes == ("runs its usual model because the hub refused a/large (HTTP 403)",)


@pytest.mark.parametrize(
    ("device", "gpus", "fetched"),
    [
        ("auto", 0, [("usual", "cpu")]),
        ("cpu", 1, [("usual", "cpu")]),
        ("auto", 1, [("usual", "cpu"), ("usual", "cuda"), ("large", "cuda")]),
        ("cuda:1", 0, [("usual", "cuda"), ("large", "cuda")]),
    ],
)
def test_a_pull_fetches_whatever_a_start_may_choose(loader, tmp_path, monkeypatch, device, gpus, fetched):
    (usual := tmp_path / "usual").mkdir()
    (large := tmp_path / "large").mkdir()
    calls = []
    sys.modules["engines.speech.load"].fetch = lambda settings, _: calls.append(settings)
    monkeypatch.setattr(hardware, "gpu_count", lambda: gpus)
    loader(device=device, model=str(usual), cuda_model=str(large)).pull()
    assert [(call.model.rpartition("/")[2], call.device) for call in calls] == fetched


def test_a_gpu_that_fails_after_its_trial_counts_as_failed_too(loader, tmp_path, monkeypatch):
    def load(_, plan):
        if plan.device == "cuda":
            raise RuntimeError("out of memory")
        return ScriptedEngine()

    (usual := tmp_path / "usual").mkdir()
    models = {"model": str(usual), "cuda_model": str(tmp_path)}
    sys.modules["engines.speech.load"].load = load
    monkeypatch.setattr(hardware, "free_gpu_memory", lambda: {0: 2**34})
    monkeypatch.setattr(loading, "call_in_child", lambda *_: None)
    _, description = loader(device="auto", **models).load()
    assert (description.model, description.device) == (str(usual), "cpu")
    assert description.notes == ("runs on the CPU because CUDA failed: out of memory",)
    with pytest.raises(CudaUnusable, match="out of memory"):
        loader(device="cuda", **models).load()


def test_a_refusal_that_a_pull_meets_is_remembered_too(fake_hub, loader, tmp_path):
    with pytest.raises(LoadError, match="refused"):
        loader().pull()
    assert loader().load()[1].model == str(tmp_path) and fake_hub.requests == 1
