import numpy as np
import torch
from llama_cpp import Llama
from transformers import AutoModelForCausalLM, AutoTokenizer

from engines.chat.dialect import Dialect
from engines.chat.files import fetch_gguf
from engines.chat.llama import ModelFile
from engines.chat.types import ChatRequest, Message
from tests.checkpoints import fetch_checkpoint
from tests.support import config_with, store


def test_the_converted_model_agrees_with_its_checkpoint():
    name = config_with().chat["my/local"].model
    path = fetch_gguf(name, store())
    checkpoint = fetch_checkpoint(name)
    question = "Привіт! What is 1234 + 56?\n\n    Explain it's   steps."

    dialect = Dialect(ModelFile(path))
    tokens = dialect.vocabulary.encode_prompt(dialect.prompt(ChatRequest((Message("user", question),))).text)
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    expected = tokenizer.apply_chat_template(
        [{"role": "user", "content": question}], add_generation_prompt=True
    )
    assert tokens == expected["input_ids"]

    converted = Llama(str(path), n_ctx=128, logits_all=True, n_threads_batch=1, verbose=False)
    converted.eval(tokens)
    with torch.no_grad():
        original = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)(
            torch.tensor([tokens])
        ).logits[0]
    ours, theirs = torch.tensor(converted.scores[: len(tokens)]).log_softmax(-1), original.log_softmax(-1)
    divergence = (theirs.exp() * (theirs - ours)).sum(-1)
    assert np.median(divergence) < 0.02
