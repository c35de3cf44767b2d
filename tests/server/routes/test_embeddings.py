import base64
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from scripts.quality.embeddings import LEAST_COSINE, cosines, embed, fact_gains, odd_texts
from tests.checkpoints import fetch_checkpoint
from tests.support import OFF_SPEC, config_with, serving

PATH = "/v1/embeddings"
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = ["A ferry crosses the strait.", "Дякую за допомогу!", "Prices rose by 3.5% in March.", "Hi"]
FILLER = "The committee met on Tuesday and discussed the budget for the coming year at length. " * 125


@pytest.fixture(scope="module")
def server():
    with serving(config_with(embeddings={"threads": 1})) as clients:
        yield clients


@pytest.fixture(scope="module")
def reference(server):
    return SentenceTransformer(str(fetch_checkpoint(MODEL)), device="cpu")


def test_the_sdk_gets_the_reference_vectors_in_order(server, reference):
    reply = server.sdk.embeddings.create(model="anything", input=SENTENCES, dimensions=384)
    vectors = np.array([entry.embedding for entry in reply.data])
    assert cosines(vectors, reference.encode(SENTENCES)).min() >= LEAST_COSINE
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-6)
    assert [entry.index for entry in reply.data] == [0, 1, 2, 3]
    assert reply.model == MODEL
    assert reply.usage.prompt_tokens == sum(len(reference.tokenizer.encode(text)) for text in SENTENCES)


def test_base64_is_little_endian_float32(server):
    body = {"input": SENTENCES[0], "encoding_format": "base64"}
    [entry] = server.http.post(PATH, json=body, extensions=OFF_SPEC).json()["data"]
    packed = np.frombuffer(base64.b64decode(entry["embedding"]), "<f4")
    assert packed.tolist() == embed(server.http, SENTENCES[:1])[0].tolist()


def test_odd_texts_get_the_reference_vectors(server, reference):
    texts = [*odd_texts(seed=0)[::2], "." * 185]
    assert cosines(embed(server.http, texts), reference.encode(texts, batch_size=4)).min() >= LEAST_COSINE


def test_a_text_has_one_vector_alone_and_beside_a_long_one(server):
    alone = np.concatenate([embed(server.http, [text]) for text in SENTENCES])
    assert cosines(alone, embed(server.http, [FILLER, *SENTENCES])[1:]).min() >= LEAST_COSINE


def test_requests_at_once_each_get_their_own_vectors(server, reference):
    requests = [[f"Platform {n} is closed" + " again" * (n % 5), f"Bus number {n}"] for n in range(24)]
    with ThreadPoolExecutor(12) as pool:
        vectors = np.concatenate(list(pool.map(lambda texts: embed(server.http, texts), requests)))
    expected = reference.encode([text for texts in requests for text in texts])
    assert cosines(vectors, expected).min() >= LEAST_COSINE


@pytest.mark.parametrize("extra", [0, 1, 100, 254, 300])
def test_windows_are_averaged_by_token_count(server, reference, extra):
    words = ("the old ship sailed north " * 51).split()[:254] + ("fresh bread and butter " * 75).split()[
        :extra
    ]
    windows = [words[at : at + 254] for at in range(0, len(words), 254)]
    mean = sum(len(window) * reference.encode(" ".join(window)) for window in windows)
    assert embed(server.http, [" ".join(words)])[0] @ mean / np.linalg.norm(mean) >= LEAST_COSINE


def test_a_fact_at_the_end_of_a_long_text_counts(server, reference):
    assert len(reference.tokenizer.encode(FILLER, verbose=False)) >= 2000
    assert fact_gains(server.http, FILLER + "So it was. " * 30).min() > 0.001


def test_truncate_gives_the_reference_cut(server, reference):
    text = FILLER[:1400] + "Volcanoes erupt molten rock. " * 100
    assert embed(server.http, [text], truncate=True)[0] @ reference.encode(text) >= LEAST_COSINE


@pytest.mark.parametrize("texts", [["a"] * 64, ["ї" * 32768], ["x" * 1024] * 64])
def test_input_at_the_limits_is_served(server, texts):
    reply = server.http.post(PATH, json={"input": texts, "user": "someone", "dimensions": None}).json()
    assert [len(entry["embedding"]) for entry in reply["data"]] == [384] * len(texts)


@pytest.mark.parametrize(
    ("body", "field", "cause"),
    [
        ({"input": [9906, 1917]}, "input", "check_embedding_ctx_length=False"),
        ({"input": [[9906, 1917]] * 100}, "input", "check_embedding_ctx_length=False"),
        ({"input": ["a"] * 65}, "input", "1 to 64"),
        ({"input": []}, "input", "1 to 64"),
        ({"input": "ї" * 32768 + "a"}, "input", "65,536"),
        ({"input": ["x" * 32768, "x" * 32769]}, "input", "65,536"),
        ({"input": ""}, "input", "empty"),
        ({"input": ["a", ""]}, "input", "index 1 is empty"),
        ({"input": ["a", None]}, "input", "array of strings"),
        ({"input": [["a"]]}, "input", "array of strings"),
        ({"input": 7}, "input", "array of strings"),
        ({}, "input", "required"),
        ({"input": "a", "dimensions": 1536}, "dimensions", "384"),
        ({"input": "a", "dimensions": 0}, "dimensions", "384"),
        ({"input": "a", "encoding_format": "hex"}, "encoding_format", "base64"),
    ],
)
def test_bad_input_is_refused_with_field_and_cause(server, body, field, cause):
    message = server.refusal(PATH, json=body)
    assert message.startswith(f"{field}: ")
    assert cause in message
