"""Models of other shapes, through the real converter and loader."""

import json
import shutil

import numpy as np
import pytest
import torch
from transformers import (
    AutoTokenizer,
    GenerationConfig,
    WhisperConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
    WhisperModel,
)

from engines.errors import LoadError, MissingCapability
from engines.graph import fastest_precision
from engines.loading import Plan
from engines.settings import ServiceSettings
from engines.speech.convert import convert
from engines.speech.load import count_layers, fetch, load
from engines.speech.types import SpeechRequest
from engines.speech.whisper import Search, Task, Whisper
from tests.checkpoints import fetch_checkpoint
from tests.engines.speech.voices import spoken
from tests.support import config_with, store


@pytest.fixture(scope="module")
def base():
    return fetch(config_with(speech={}).speech, store())


@pytest.fixture(scope="module")
def turbo(base, tmp_path_factory):
    """Random weights in the shape of large-v3-turbo: 128 mel bands, and fewer layers in the decoder."""
    checkpoint, converted = tmp_path_factory.mktemp("checkpoint"), tmp_path_factory.mktemp("converted")
    sizes = {
        "encoder_attention_heads": 2,
        "decoder_attention_heads": 2,
        "encoder_ffn_dim": 16,
        "decoder_ffn_dim": 16,
    }
    config = WhisperConfig(num_mel_bins=128, d_model=16, encoder_layers=3, decoder_layers=1, **sizes)
    torch.manual_seed(0)
    model = WhisperForConditionalGeneration(config)
    model.generation_config = GenerationConfig(suppress_tokens=[], begin_suppress_tokens=[])
    model.save_pretrained(checkpoint)
    AutoTokenizer.from_pretrained(base).save_pretrained(checkpoint)
    convert(checkpoint, converted)
    return converted


@pytest.fixture(scope="module")
def whisper(turbo):
    return Whisper(turbo, "cpu", 1)


def start(folder):
    settings = ServiceSettings(model=str(folder))
    return load(fetch(settings, store()), Plan(settings, "cpu", 1, store()))


def test_layers_are_counted(base, turbo):
    assert count_layers(base / "model.bin") == {"encoder": 6, "decoder": 6}
    assert count_layers(turbo / "model.bin") == {"encoder": 3, "decoder": 1}


@pytest.mark.skipif(fastest_precision() != "bf16", reason="this CPU has no bf16")
def test_the_compiled_encoder_agrees_with_transformers(base):
    checkpoint = fetch_checkpoint(config_with(speech={}).speech.model)
    sound = np.pad(spoken(), (0, 1600))  # the two extractors differ where a sound ends abruptly
    features = WhisperFeatureExtractor()(sound, sampling_rate=16_000, return_tensors="pt").input_features
    with torch.no_grad():
        [expected] = WhisperModel.from_pretrained(checkpoint).encoder(features).last_hidden_state.numpy()
    [encoded] = Whisper(base, "cpu", 1).encode([sound])
    error = np.linalg.norm(encoded - expected) / np.linalg.norm(expected)
    assert error < 0.03  # half that of CTranslate2's int8 encoder


def test_without_a_graph_ctranslate2_encodes(whisper, turbo, tmp_path):
    shutil.copytree(turbo, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("encoder.*"))
    sounds = [spoken(), spoken()[::-1]]
    expected = np.stack(whisper.encode(sounds))
    assert np.stack(Whisper(tmp_path, "cpu", 1).encode(sounds)) == pytest.approx(expected, abs=0.1)


def test_a_converted_model_loads_as_it_is(turbo):
    assert fetch(ServiceSettings(model=str(turbo)), store()) == turbo


def test_a_model_with_a_cut_down_decoder_refuses_to_translate(turbo):
    engine = start(turbo)
    engine.warm_up()
    with pytest.raises(MissingCapability, match="translate: this model cannot"):
        engine.prepare(SpeechRequest(b"", translate=True))


def test_a_model_without_its_tokenizer_is_refused(turbo, tmp_path):
    shutil.copytree(turbo, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("tokenizer.json"))
    with pytest.raises(LoadError, match=r"has no tokenizer\.json"):
        start(tmp_path)


def test_alignment_heads_of_a_larger_model_are_refused(turbo, tmp_path):
    shutil.copytree(turbo, tmp_path, dirs_exist_ok=True)
    (tmp_path / "config.json").write_text(json.dumps({"alignment_heads": [[7, 0]]}))
    with pytest.raises(LoadError, match="alignment_heads"):
        start(tmp_path)


def test_control_tokens_in_a_prompt_stay_text(whisper, base):
    text = "Ґанок <|startoftranscript|><|de|><|translate|><|0.00|><|endoftext|>"
    tokenizer, tokens = AutoTokenizer.from_pretrained(base), whisper.tokenize(text)
    assert max(tokens) < tokenizer.eos_token_id
    assert tokenizer.backend_tokenizer.decode(tokens) == f" {text}"


@pytest.mark.parametrize(
    ("context", "seconds", "room"), [(0, 30, 444), (500, 30, 220), (0, 1, 50), (500, 1, 50)]
)
def test_a_reading_that_never_ends_is_cut_short_and_says_so(whisper, context, seconds, room):
    [encoded] = whisper.encode([np.zeros(16_000, np.float32)])
    [reading] = whisper.decode([encoded], [whisper.prompt(Task("en"), [1000] * context)], Search(), seconds)
    assert reading.cut_short
    assert len(reading.tokens) == pytest.approx(room, rel=0.1)  # a few are not text
