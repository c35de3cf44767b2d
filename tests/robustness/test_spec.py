"""Schemathesis, on the real small models. QUINTET_EXAMPLES sets the number of requests for each operation."""

import base64
import json
import os

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from scripts.benchmark.server import KEY
from scripts.quality.ocr_pages import encode, render
from scripts.quality.sounds import silence, wav
from tests.support import shared_file

OPERATIONS = (
    "GET /models",
    "GET /capabilities",
    "POST /chat/completions",
    "POST /embeddings",
    "POST /ocr",
    "POST /audio/transcriptions",
    "POST /translations",
)
# Whether a request is taken is not among them: Quintet documents more than the spec allows, such as null
# for a field that is not set, and the spec allows what nobody could serve, such as any string for an image.
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)


@pytest.fixture(scope="module")
def spec(quintet):
    document = json.loads(shared_file("spec/openapi.json").read_text())
    document["servers"] = [{"url": "http://{}:{}/v1".format(*quintet.address)}]
    del document["security"]
    return schemathesis.openapi.from_dict(document)


@pytest.fixture(scope="module")
def usable():
    """Values that chance would never hit, and without which no request would reach a model."""
    sound = wav(silence(0.5))
    return {
        "model": "my/local",
        "image_base64": base64.b64encode(encode(render(["Hello"]))).decode(),
        "audio_base64": base64.b64encode(sound).decode(),
        "file": sound,
        "source_language": "en",
        "target_language": "de",
    }


@pytest.mark.parametrize("operation", OPERATIONS)
def test_every_answer_is_as_the_spec_says(spec, usable, operation):
    method, path = operation.split()
    modes = GenerationMode if method == "POST" else [GenerationMode.POSITIVE]
    cases = st.one_of(spec[path][method].as_strategy(generation_mode=mode) for mode in modes)
    statuses = set()

    @settings(
        derandomize=True,
        deadline=None,
        max_examples=int(os.environ.get("QUINTET_EXAMPLES", 25)),
        suppress_health_check=list(HealthCheck),
    )
    @given(cases, st.integers(0, 3))
    def check(case, luck):
        if isinstance(case.body, dict):
            case.body |= {key: usable[key] for key in usable.keys() & case.body if luck < 3}
            if "messages" in case.body and case.body.get("max_tokens") not in range(-9, 9):
                case.body["max_completion_tokens"] = 2
        response = case.call_and_validate(
            spec.raw_schema["servers"][0]["url"],
            headers={"Authorization": f"Bearer {KEY}"},
            checks=[getattr(checks, name) for name in CHECKS],
        )
        statuses.add(response.status_code)

    check()
    assert 200 in statuses and (method == "GET" or 400 in statuses)
