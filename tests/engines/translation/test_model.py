"""The families whose weights are too large for a test, held against transformers."""

import json
import shutil

import pytest

from engines.errors import LoadError
from engines.settings import ServiceSettings
from engines.translation.load import fetch
from engines.translation.model import Model, compute_type
from engines.translation.pairs import Pairs
from tests.engines.translation import tiny_models
from tests.support import config_with, serving, store


@pytest.fixture(scope="module", params=["nllb", "m2m", "madlad"])
def checkpoint(request, tmp_path_factory):
    return tiny_models.build(request.param, tmp_path_factory.mktemp(request.param))


@pytest.fixture(scope="module")
def converted(checkpoint):
    folder = fetch(ServiceSettings(model=str(checkpoint.folder)), store()).model
    yield folder
    shutil.rmtree(folder)
    folder.with_name(f"{folder.name}.lock").unlink()


def assert_agrees(checkpoint, folder):
    model = Model(folder, "cpu", 1)
    pairs = Pairs(model.family)
    cases = [lesson[:3] for lesson in checkpoint.lessons]
    batch = [
        (pairs.find(source, target).prompt, model.vocabulary.encode(text)) for source, target, text in cases
    ]
    assert [model.source_tokens(*entry) for entry in batch] == [
        checkpoint.tokenizer.convert_ids_to_tokens(checkpoint.source_ids(*case)) for case in cases
    ]
    written = model.translate(batch)
    assert written == [checkpoint.generate(*case) for case in cases]
    assert [model.vocabulary.decode(tokens) for tokens in written] == [
        lesson[3] for lesson in checkpoint.lessons
    ]


def test_agrees_with_transformers_token_for_token(checkpoint, converted):
    assert_agrees(checkpoint, converted)


def test_a_ctranslate2_repository_loads_as_it_is(checkpoint, converted, tmp_path):
    """Some hold the tokenizer only as JSON, and older ones the vocabulary as text."""
    folder = shutil.copytree(converted, tmp_path / "any-name")
    if checkpoint.family == "m2m":
        listing = folder / "shared_vocabulary.json"
        listing.with_suffix(".txt").write_text(
            "".join(f"{token}\n" for token in json.loads(listing.read_text()))
        )
        listing.unlink()
    else:
        next(folder.glob("*.model")).unlink()
        checkpoint.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    assert fetch(ServiceSettings(model=str(folder)), store()).model == folder
    assert_agrees(checkpoint, folder)


def test_serves_over_http(checkpoint, converted):
    with serving(config_with(translation={"model": str(checkpoint.folder), "threads": 1})) as clients:

        def translate(text, target):
            answer = clients.http.post(
                "/v1/translations", json={"input": text, "target_language": target}
            ).json()
            return answer["source_language"], answer["text"]

        assert translate("The shop is shut.", "ukr") == ("en", "Крамницю зачинено.")
        assert translate("The shop is shut.", "sr-Latn") == ("en", "Radnja je zatvorena.")
        for apostrophe in "'’ʼ":
            assert translate(f"П{apostrophe}ять яблук, будь ласка.", "en") == ("uk", "Five apples, please.")
        mixed = "П'ять яблук, будь ласка. The shop is shut."
        assert translate(mixed, "de")[1] == "Fünf Äpfel, bitte. Der Laden ist zu."
        assert translate(mixed, "en")[1] == "Five apples, please. The shop is shut."


def test_a_folder_with_no_weights_is_explained(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(LoadError, match="neither a transformers checkpoint nor a CTranslate2 model"):
        fetch(ServiceSettings(model=str(tmp_path)), store())


@pytest.mark.parametrize(
    ("supported", "most_models", "t5"),
    [
        ({"int8_float32", "float32"}, "int8_float32", "int8_float32"),
        ({"int8_float16", "int8_float32", "float16", "float32"}, "int8_float16", "int8_float32"),
        ({"float16", "float32"}, "float16", "float32"),
    ],
)
def test_t5_never_computes_in_float16(supported, most_models, t5):
    assert (compute_type(supported, True), compute_type(supported, False)) == (most_models, t5)
