"""Each engine on CUDA against its own answer on the CPU. They use the last GPU, so that its number counts."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from engines import hardware
from scripts.quality import ocr_nets, ocr_pages
from scripts.quality.ocr import character_error_rate, recognise
from scripts.quality.sounds import joined, wav
from scripts.quality.speech import word_error_rate
from server.local import local_ensemble
from tests.engines.speech.voices import SENTENCE, spoken
from tests.support import LOAD_SECONDS, config_with, serving, store, wait_until

GPU = hardware.gpu_count() - 1
CUDA = f"cuda:{GPU}"
SENTENCES = ["The house is old.", "I have two brothers and a sister.", "The train leaves tomorrow morning."]

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(GPU < 0, reason="no GPU")]


@contextmanager
def served(kind, device, **settings):
    config = config_with(**{kind: {**settings, "device": device}})
    ensemble = local_ensemble(config, store())
    [service] = [service for name, service in ensemble.by_name().items() if name.startswith(kind)]
    with serving(config, ensemble) as clients:
        wait_until(lambda: service.status().state != "loading", LOAD_SECONDS)
        status = service.status()
        assert (status.reason, status.description.device) == (None, device.partition(":")[0])
        yield clients


def answers(kind, ask, inputs, **settings):
    """Pairs of the CPU's answer and the GPU's. The inputs are sent together, so that they share batches."""

    def on(device):
        with served(kind, device, **settings) as clients, ThreadPoolExecutor(len(inputs)) as pool:
            return list(pool.map(lambda each: ask(clients, each), inputs))

    return list(zip(on("cpu"), on(CUDA), strict=True))


def test_chat():
    def ask(clients, question):
        messages = [{"role": "user", "content": question}]
        return clients.sdk.chat.completions.create(
            model="my/local", messages=messages, temperature=0, max_tokens=12, logprobs=True, top_logprobs=5
        ).choices[0]

    questions = [f"What is the capital of {country}?" for country in ("France", "Japan")]
    long_one = " ".join(SENTENCES * 60) + " What is the capital of Italy?"  # more than one batch
    pairs = answers("chat", ask, [*questions, long_one])
    for cpu, gpu in pairs:
        likely = {each.token: np.exp(each.logprob) for each in cpu.logprobs.content[0].top_logprobs}
        first = gpu.logprobs.content[0]
        assert np.exp(first.logprob) == pytest.approx(likely.get(first.token), abs=0.1)
    for (cpu, gpu), capital in zip(pairs, ("Paris", "Tokyo"), strict=False):
        assert capital in cpu.message.content
        assert capital in gpu.message.content


def embed(clients, texts):
    return np.array([each.embedding for each in clients.sdk.embeddings.create(model="any", input=texts).data])


def test_embeddings():
    for cpu, gpu in answers("embeddings", embed, [SENTENCES, ["Добрий день", " ".join(SENTENCES * 40)]]):
        assert (cpu * gpu).sum(axis=1).min() > 0.999


def test_speech():
    def ask(clients, sound):
        return clients.sdk.audio.transcriptions.create(
            model="whisper-1",
            file=("speech.wav", wav(sound)),
            response_format="verbose_json",
            timestamp_granularities=["word"],
        )

    two_windows = joined([spoken(text) for text in (SENTENCE, *SENTENCES)], [8, 8, 8, 1])
    for cpu, gpu in answers("speech", ask, [spoken(), two_windows]):
        assert "London" in gpu.text
        assert gpu.language == cpu.language
        assert word_error_rate([cpu.text], [gpu.text]) <= 15
        assert gpu.words[-1].end == pytest.approx(cpu.words[-1].end, abs=0.5)


def test_ocr(tmp_path):
    def ask(clients, lines):
        return recognise(clients.http, ocr_pages.render(lines))["text"]

    for cpu, gpu in answers("ocr", ask, [SENTENCES, SENTENCES * 7], **ocr_nets.lay_out(tmp_path)):
        assert "two brothers" in gpu
        assert character_error_rate(gpu, cpu) <= 2


def test_translation():
    def ask(clients, text):
        body = {"input": text, "source_language": "en", "target_language": "de"}
        return clients.http.post("/v1/translations", json=body).raise_for_status().json()["text"]

    cpu, gpu = zip(*answers("translation", ask, SENTENCES), strict=True)
    assert "Haus" in gpu[0]
    assert word_error_rate(cpu, gpu) <= 20


def test_running_out_of_gpu_memory_fails_one_request():
    import torch

    texts = [" ".join(SENTENCES * 10)] * 64
    with served("embeddings", CUDA) as clients:
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(1e-6, GPU)
        try:
            body = {"model": "any", "input": texts}
            assert "memory" in clients.refusal("/v1/embeddings", 502, "provider_request_failed", json=body)
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0, GPU)
        assert embed(clients, texts).shape == (64, 384)
