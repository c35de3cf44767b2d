from concurrent.futures import ThreadPoolExecutor

import pytest

from engines.chat.llama import ModelFile
from engines.chat.vocabulary import Vocabulary
from tests.engines.chat.tiny_models import llama_cpp_file


@pytest.mark.parametrize("name", ["deepseek-llm", "llama-spm", "qwen2"])
def test_any_text_comes_back_from_its_tokens(name):
    vocabulary = Vocabulary(ModelFile(llama_cpp_file(f"ggml-vocab-{name}.gguf")))
    markup = "".join(list(vocabulary.special)[:8])

    def round_trip(text):
        tokens = vocabulary.encode_prompt(vocabulary.as_text("x" + text))
        text_tokens = [token for token in tokens if token not in vocabulary.special.values()]
        return b"".join(map(vocabulary.piece, text_tokens)).decode().removeprefix(" ")[1:]

    texts = [markup, "a\0b", *(run * 60_000 for run in ("a", " ", "\n", "ж", "_-"))]
    with ThreadPoolExecutor(1) as pool:  # a thread's stack, as in the server
        assert list(pool.map(round_trip, texts)) == texts
