import base64

import httpx
import jsonschema
import pytest
import schemathesis

from scripts.quality import ocr_pages
from server import web
from server.app import create_app
from server.local import local_ensemble
from server.operation import operation_of
from server.traffic import Traffic
from tests.engines.speech.voices import mp3, spoken
from tests.server.documented import Documented
from tests.server.scripted import say, scripted_server
from tests.support import config_with, serving, store


@pytest.fixture(scope="module")
def scripted():
    with scripted_server() as (clients, _):
        yield clients


def test_the_document_is_valid_and_needs_no_key(scripted):
    document = httpx.get(f"{scripted.url}/openapi.json").json()
    assert document["openapi"] == "3.1.0"
    schemathesis.openapi.from_dict(document).validate()
    for schema in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_it_says_which_routes_need_a_key(scripted):
    for path, methods in Documented(scripted).document["paths"].items():
        for method, operation in methods.items():
            refused = httpx.request(method, scripted.url + path).status_code == 401
            assert refused == ("security" not in operation) == ("401" in operation["responses"]), path


def test_every_route_but_the_pages_is_described():
    config = config_with()
    app = create_app(config.server, local_ensemble(config, store()), None, Traffic(config.server))
    undescribed = [route.path for route in app.routes if not operation_of(route.endpoint)]
    assert undescribed == [route.path for route in web.routes(None)]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (say("invalid"), 400),
        (say("hello", model="other"), 404),
        (say("garble"), 502),
        (say("calls"), 200),
        (say("calls", stream=True), 200),
        (say("think"), 200),
        (say("one garble", stream=True), 200),
    ],
)
def test_errors_calls_and_reasoning_fit(scripted, body, status):
    assert Documented(scripted).request("POST", "/v1/chat/completions", json=body).status_code == status


def test_real_answers_of_every_route_fit():
    sound = mp3(spoken("Good morning."))
    image = ocr_pages.encode(ocr_pages.render(["The harbour opens at seven"]))
    chat = say("Hello", max_tokens=2, logprobs=True, top_logprobs=1)
    raw = {"model": "my/local", "prompt": "One", "max_tokens": 2, "logprobs": 1}
    items = {"model": "my/local", "input": "Hello", "max_output_tokens": 2, "top_logprobs": 1}
    streamed = {"stream": True, "stream_options": {"include_usage": True}}
    timed = {"response_format": "verbose_json", "timestamp_granularities": ["word"], "language": "en"}
    bodies = {
        "chat/completions": [chat, chat | streamed],
        "completions": [raw, raw | streamed],
        "responses": [items, items | {"stream": True}],
        "embeddings": [{"input": "A ferry"}, {"input": ["A", "ferry"], "encoding_format": "base64"}],
        "audio/transcriptions": [{"audio_base64": base64.b64encode(sound).decode(), **timed}],
        "ocr": [{"image_base64": base64.b64encode(image).decode()}],
        "translations": [{"input": "Good morning, my friend.", "target_language": "de"}],
    }
    config = config_with(chat={"context": 256}, embeddings={}, speech={}, ocr={}, translation={})
    with serving(config) as clients:
        client = Documented(clients)
        answers = {
            path: [client.request("POST", f"/v1/{path}", json=body).raise_for_status() for body in each]
            for path, each in bodies.items()
        }
        assert answers["ocr"][0].json()["lines"] and answers["audio/transcriptions"][0].json()["words"]
        form = {"files": {"file": sound}, "data": {"response_format": "srt", "language": "en"}}
        client.request("POST", "/v1/audio/translations", **form)
        for path, methods in client.document["paths"].items():
            if "get" in methods:
                client.request("GET", path.format(model="my/local"))
    operations = [each for methods in client.document["paths"].values() for each in methods.values()]
    assert sorted(client.checked) == sorted(each["operationId"] for each in operations)
