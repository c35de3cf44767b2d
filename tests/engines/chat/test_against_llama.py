"""Batched, prefix-cached and paused decoding against llama-cpp-python reading each text alone."""

import numpy as np
import pytest
from llama_cpp import Llama

from engines.chat import llama
from engines.chat.dialect import Dialect
from engines.chat.files import fetch_gguf
from engines.chat.pace import Pace
from engines.chat.scheduler import Scheduler
from engines.chat.sequence import Sequence
from engines.chat.types import ChatRequest, Message
from tests.engines.chat.tiny_models import model_file, template
from tests.support import config_with, store

PACE = Pace(alone=64, beside_replies=16)
RULES = (
    "You guide visitors round a small harbour town. Be brief, and mention opening hours when you know them."
)
QUESTIONS = ("What is there to see?", "Name three fish.", "How do tides work?", "Write a line about rain.")
REPLY_TOKENS = 64
ROOMY, TIGHT = 2048, 256


def converse(path, cells):
    """Two greedy turns of four conversations at once. Returns each text with the logits behind its reply."""
    dialect = Dialect(llama.ModelFile(path))
    context = llama.Context(path, cells=cells, slots=8, batch=PACE.largest_batch(4), gpu_layers=0, threads=1)
    scheduler = Scheduler(context, 4, PACE)
    conversations = [(Message("system", RULES), Message("user", question)) for question in QUESTIONS]
    logits_of, paused = {}, False
    for _ in range(2):
        prompts = [
            dialect.vocabulary.encode_prompt(dialect.prompt(ChatRequest(turns)).text)
            for turns in conversations
        ]
        active = [Sequence("", tokens, dialect.history_length(tokens)) for tokens in prompts]
        while active:
            for sequence, logits in scheduler.step(active):
                logits_of.setdefault(sequence, []).append(logits.copy())
                sequence.tokens.append(int(logits.argmax()))
                if len(logits_of[sequence]) == REPLY_TOKENS:
                    scheduler.release(sequence)
                    active.remove(sequence)
            paused |= any(sequence in logits_of and not sequence.slot for sequence in active)
        conversations = [
            (*turns, Message("assistant", "I see."), Message("user", "Go on.")) for turns in conversations
        ]
    if cells == ROOMY:
        assert sum(sequence.cached for sequence in logits_of) > 100
    if cells == TIGHT:
        assert paused
    return {tuple(sequence.tokens): np.array(logits) for sequence, logits in logits_of.items()}


def alone(path, texts):
    """The logits from feeding each prompt whole, then its reply one token at a time."""
    plain = Llama(str(path), n_ctx=256, logits_all=True, n_threads=1, n_threads_batch=1, verbose=False)
    for tokens in texts:
        plain.reset()
        plain.eval(tokens[:-REPLY_TOKENS])
        for token in tokens[-REPLY_TOKENS:-1]:
            plain.eval([token])
        yield plain.scores[len(tokens) - REPLY_TOKENS - 1 : len(tokens) - 1]


@pytest.mark.parametrize("cells", [ROOMY, 512, TIGHT])
@pytest.mark.parametrize(
    "architecture", ["qwen3", "gemma3", "qwen35"], ids=["attention", "sliding window", "hybrid"]
)
def test_tiny_models_give_the_same_logits(architecture, cells):
    path = model_file("plain", template("Qwen-Qwen2.5-7B-Instruct"), architecture)
    batched = converse(path, cells)
    for ours, theirs in zip(batched.values(), alone(path, batched), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.03)


def test_the_small_model_picks_the_same_tokens_up_to_ties():
    path = fetch_gguf(config_with().chat["my/local"].model, store())
    batched = converse(path, cells=TIGHT)
    gaps = np.concatenate(
        [
            theirs.max(axis=1) - theirs[np.arange(REPLY_TOKENS), tokens[-REPLY_TOKENS:]]
            for tokens, theirs in zip(batched, alone(path, batched), strict=True)
        ]
    )
    assert gaps.max() < 0.5  # 8-bit activations move a logit by a few tenths from one batch shape to another
    assert (gaps == 0).mean() > 0.9
