"""From a configuration to each service's GPU. Sparse files of about the built-in models' sizes stand in."""

import sys
from types import SimpleNamespace

import pytest

from engines import hardware, loading
from engines.chat.fit import Fit, fit
from engines.cuda import CudaUnusable
from engines.errors import LoadError
from engines.placer import Placer
from engines.store import Store
from server.config import ConfigError, load_config
from server.local import local_workers
from tests.engines.chat.test_fit import SHAPE
from tests.server.scripted import ScriptedEngine
from tests.support import wait_until

CHAT = "chat my/local"
MEGABYTES = {
    ('chat."my/local"', "model"): ("Q4_K_M.gguf", 2500),
    ("speech", "model"): ("model.safetensors", 967),
    ("speech", "cuda_model"): ("model.bin", 3090),
    ("translation", "model"): ("pytorch_model.bin", 2460),
    ("translation", "cuda_model"): ("model.bin", 1380),
    ("ocr", "model"): ("inference.onnx", 8),
    ("embeddings", "model"): ("model.safetensors", 91),
}
CONTEXT_BYTES = 2**29  # about what the driver and this process's context take of a card


@pytest.fixture
def services(tmp_path, monkeypatch):
    def configure(cards, device="auto", **lines):
        free = {gpu: size * 2**30 - CONTEXT_BYTES for gpu, size in enumerate(cards)}
        monkeypatch.setattr(hardware, "free_gpu_memory", lambda: free)
        text = [f"server.device = '{device}'", *(f"{table}.{line}" for table, line in lines.items())]
        for (table, key), (file, size) in MEGABYTES.items():
            (folder := tmp_path / f"{table[:4]}-{key}").mkdir(exist_ok=True)
            with (folder / file).open("wb") as sparse:
                sparse.truncate(size * 10**6)
            if not lines.get(table, "").startswith(f"{key} ="):
                text.append(f"{table}.{key} = '{folder}'")
        (tmp_path / "quintet.toml").write_text("\n".join(text))
        return list(load_config(tmp_path / "quintet.toml").services())

    return configure


@pytest.fixture
def placer(services, tmp_path):
    return lambda *cards, **settings: Placer(services(cards, **settings), Store(tmp_path / "store"))


def summary(placer):
    spots = map(placer.spot, (CHAT, "speech", "translation", "ocr", "embeddings"))
    return [(",".join(map(str, spot.gpus)) or "cpu") + " large" * spot.large for spot in spots]


@pytest.mark.parametrize(
    ("cards", "expected"),
    [
        ((), ["cpu", "cpu", "cpu", "cpu", "cpu"]),
        ((6,), ["0", "cpu", "cpu", "cpu", "cpu"]),
        ((12,), ["0", "0", "0", "0", "0"]),
        ((24,), ["0", "0 large", "0 large", "0", "0"]),
        ((80,), ["0", "0 large", "0 large", "0", "0"]),
        ((12, 12), ["0", "1 large", "1 large", "1", "1"]),
        ((6, 24), ["1", "1 large", "0 large", "0", "1"]),
        ((80, 80, 80, 80), ["0", "1 large", "2 large", "3", "3"]),
    ],
)
def test_where_the_built_in_models_go(placer, cards, expected):
    placed = placer(*cards)
    assert summary(placed) == expected
    if cards:
        assert fit(SHAPE, 16384, 20, 2**36, list(placed.spot(CHAT).gpus.values())) == Fit(16384, 37)


def test_says_why_a_service_is_on_the_cpu_or_has_its_usual_model(placer):
    assert placer().spot("speech").notes == ()
    assert "runs on the CPU because it needs about 2.1 GiB" in placer(6).spot("speech").notes[0]
    assert "spee-cuda_model needs about 6.0 GiB" in placer(12).spot("speech").notes[0]


def test_cuda_puts_all_five_on_a_small_card_at_chats_cost(placer):
    placed = placer(8, device="cuda")
    assert summary(placed) == ["0"] * 5
    assert 0 < fit(SHAPE, 16384, 20, 2**36, list(placed.spot(CHAT).gpus.values())).gpu_layers < 36
    with pytest.raises(CudaUnusable, match="too little is left"):
        placer(6, device="cuda").spot(CHAT)


@pytest.mark.parametrize("line", ["device = 'cpu'", "enabled = false"])
def test_a_service_that_stays_off_the_gpu_leaves_its_memory_to_the_rest(placer, line):
    assert summary(placer(12, speech=line))[1:3] == ["cpu", "0 large"]


def test_tesseract_takes_no_gpu_and_is_no_reason_to_refuse(placer):
    spot = placer(24, device="cuda", ocr="model = 'tesseract:eng'").spot("ocr")
    assert (spot.gpus, spot.notes) == ({}, ())


def test_the_driver_is_left_alone_when_nothing_asks_for_it(placer, monkeypatch):
    placed = placer(24, device="cpu")
    monkeypatch.setattr(hardware, "free_gpu_memory", lambda: pytest.fail("asked the driver"))
    assert summary(placed) == ["cpu"] * 5


def test_a_gpu_that_is_not_there_is_refused(placer):
    with pytest.raises(CudaUnusable, match="device is cuda:2, but the driver shows cuda:0, cuda:1"):
        placer(24, 24, speech="device = 'cuda:2'").spot("speech")
    with pytest.raises(CudaUnusable, match="the driver shows no GPU"):
        placer(device="cuda").spot("speech")


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:-1", "cuda:0,", "cpu:1", "cuda:١"])
def test_a_misspelt_device_is_refused(placer, device):
    with pytest.raises(ConfigError, match=r"speech.device: .*'cuda:1'"):
        placer(speech=f"device = '{device}'")


def test_a_model_that_cannot_be_sized_fails_alone(placer, tmp_path):
    placed = placer(24)
    (tmp_path / "chat-model" / "Q4_K_M.gguf").unlink()
    with pytest.raises(LoadError, match="neither a GGUF file"):
        placed.spot(CHAT)
    assert placed.spot("speech").large


def test_a_server_starts_each_engine_where_it_was_placed(services, tmp_path, monkeypatch):
    plans = {}
    for kind in ("chat", "embeddings", "speech", "ocr", "translation"):
        module = SimpleNamespace(
            fetch=lambda *_, kind=kind: kind,
            load=lambda kind, plan: plans.update({kind: plan}) or ScriptedEngine(),
        )
        monkeypatch.setitem(sys.modules, f"engines.{kind}.load", module)
    monkeypatch.setattr(loading, "call_in_child", lambda *_: None)
    workers = local_workers(services((6, 24), speech="device = 'cuda:1'"), Store(tmp_path / "store")).values()
    for worker in workers:
        worker.start()
    wait_until(lambda: all(worker.status().state == "ready" for worker in workers))
    for worker in workers:
        worker.stop()
    assert {kind: list(plan.gpus) for kind, plan in plans.items() if plan.device == "cuda"} == {
        "chat": [0],
        "speech": [1],
    }
    assert plans["speech"].settings.model.endswith("cuda_model")
    assert not plans["translation"].settings.model.endswith("cuda_model")
