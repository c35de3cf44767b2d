"""Keys, queues, limits and faults, through HTTP, with a scripted engine.

Those that reach the engine run twice: in one process, and on a pool.
"""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest

from engines.errors import LoadError
from server import sse
from tests.server.scripted import ScriptedEngine, say, scripted_server, worker
from tests.support import KEY, wait_until

CHAT = "/v1/chat/completions"


@pytest.fixture(scope="module")
def clients():
    with scripted_server() as (clients, _):
        yield clients


@pytest.fixture
def either(either_server):
    with either_server() as (clients, _):
        yield clients


def load(clients):
    entry = clients.http.get("/v1/models").json()["data"][0]
    return entry["inflight"], entry["queued"]


def events(response):
    return [line.removeprefix("data: ") for line in response.text.split("\n\n") if line]


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer wrong", f"Basic {KEY}", f"Bearer {KEY}x", "Bearer ключ"]
)
@pytest.mark.parametrize("path", ["/v1/models", "/v1/capabilities", CHAT, "/v1/ocr", "/v1/unknown"])
def test_every_path_needs_the_key(clients, header, path):
    method = "POST" if path in (CHAT, "/v1/ocr") else "GET"
    response = clients.http.request(method, path, headers={"Authorization": header.encode()})
    assert (response.status_code, response.json()["error"]["code"]) == (401, "invalid_api_key")


def test_health_needs_no_key(clients):
    assert [httpx.get(clients.url + path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "rebound.example"}, 401),
        ({"Host": "[broken"}, 401),
        ({"Origin": "https://site.example"}, 401),
        ({"Origin": "null"}, 401),
    ],
)
def test_without_keys_only_this_machines_programs_are_served(headers, status):
    with scripted_server(keys=None) as (clients, _):
        assert httpx.get(f"{clients.url}/v1/models", headers=headers).status_code == status


def test_an_unknown_model_is_told_the_known_ones(clients):
    assert "my/local" in clients.refusal(CHAT, 404, "model_not_found", json=say("hi", model="gpt"))


def test_an_unknown_path_or_method_gets_an_error_object(clients):
    assert "/v1/nothing" in clients.refusal("/v1/nothing", 404)
    assert clients.http.get(CHAT).json()["error"]["code"] == "invalid_request_error"


@pytest.mark.parametrize(
    "content", [b"", b"{", b"[]", b"\xff", b'{"temperature": NaN}', b'{"model": "\\ud800"}', b"[" * 100_000]
)
def test_a_body_that_is_not_a_json_object_is_refused(clients, content):
    assert "JSON" in clients.refusal(CHAT, content=content)


def test_json_is_read_with_a_byte_order_mark_and_any_content_type(clients):
    content = b"\xef\xbb\xbf" + json.dumps(say("hi")).encode()
    assert clients.http.post(CHAT, content=content, headers={"Content-Type": "text/plain"}).status_code == 200


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_refused(clients, chunked):
    pieces = [b" " * 2**20] * 9
    assert "8,388,608" in clients.refusal(CHAT, content=iter(pieces) if chunked else b"".join(pieces))


def test_a_full_queue_refuses_at_once_and_the_rest_are_answered(either_server):
    with either_server(slots=2, queue=1) as (clients, engine), ThreadPoolExecutor(3) as pool:
        held = [pool.submit(clients.http.post, CHAT, json=say("hold")) for _ in range(3)]
        wait_until(lambda: load(clients) == (2, 1))
        for stream in (False, True):
            response = clients.http.post(CHAT, json=say("hi", stream=stream))
            assert (response.status_code, response.json()["error"]["code"]) == (429, "model_busy")
            assert int(response.headers["Retry-After"]) >= 1
        engine.gate.set()
        assert [response.result().status_code for response in held] == [200] * 3
        assert ["hold", "hold"] in engine.batches and max(map(len, engine.batches)) == 2
        wait_until(lambda: load(clients) == (0, 0))


def test_a_fifth_request_on_one_key_is_refused_until_one_ends(either_server):
    with either_server({"key_concurrency": 4}, slots=8) as (clients, _):
        connections = [clients.send_unread(CHAT, say("hold", stream=bool(number % 2))) for number in range(4)]
        wait_until(lambda: load(clients) == (4, 0))
        assert "--key-concurrency" in clients.refusal(
            CHAT, 429, "client_concurrency_exceeded", json=say("hi")
        )
        for connection in connections:
            connection.close()
        wait_until(lambda: load(clients) == (0, 0))
        assert clients.http.post(CHAT, json=say("hi")).status_code == 200


def test_the_deadline_ends_the_request_and_its_work(either_server):
    with either_server({"request_timeout": 1.5}) as (clients, engine):
        assert "request_timeout" in clients.refusal(CHAT, 504, "request_timeout", json=say("hold"))
        *_, error, done = events(clients.http.post(CHAT, json=say("hold", stream=True)))
        assert (json.loads(error)["error"]["code"], done) == ("request_timeout", "[DONE]")
        wait_until(lambda: engine.released == 2)


@pytest.mark.parametrize(
    ("word", "code"), [("raise", "provider_request_failed"), ("garble", "provider_protocol_error")]
)
def test_a_failure_is_a_502_or_an_error_event(either, word, code):
    either.refusal(CHAT, 502, code, json=say(word))
    *_, error, done = events(either.http.post(CHAT, json=say(f"fine {word}", stream=True)))
    assert (json.loads(error)["error"]["code"], done) == (code, "[DONE]")
    with pytest.raises(openai.APIError, match="scripted"):
        list(either.sdk.chat.completions.create(**say(f"fine {word}", stream=True)))


def test_only_the_request_at_fault_fails(either_server):
    with either_server() as (clients, engine), ThreadPoolExecutor(1) as pool:
        innocent = pool.submit(clients.http.post, CHAT, json=say("hold"))
        wait_until(lambda: load(clients) == (1, 0))
        clients.refusal(CHAT, 502, "provider_request_failed", json=say("raise"))
        engine.gate.set()
        assert innocent.result().status_code == 200
        assert ["hold", "raise"] in engine.batches


def test_a_fault_is_logged_without_the_requests_text(clients, caplog):
    with caplog.at_level(logging.DEBUG, "engines"):
        clients.refusal(CHAT, 502, "provider_request_failed", json=say("raise SECRET"))
    assert "ValueError" in caplog.text and "SECRET" not in caplog.text


def test_a_request_that_outlasts_a_shutdown_is_told_so(either_server):
    with either_server({"shutdown_grace": 0.2}) as (clients, _):
        connection = clients.send_unread(CHAT, say("hold"))
        wait_until(lambda: load(clients) == (1, 0))
    response = connection.getresponse()
    assert (response.status, json.load(response)["error"]["code"]) == (503, "provider_unavailable")


def test_a_refusal_comes_before_the_stream_opens(either):
    either.refusal(CHAT, json=say("invalid", stream=True))


def test_an_engine_whose_thread_dies_answers_503_until_it_is_reloaded():
    loads = threading.Semaphore(1)
    frail = worker(lambda: loads.acquire() and ScriptedEngine())
    with scripted_server(others={"my/frail": frail}) as (clients, _):
        wait_until(lambda: frail.status().state == "ready")
        for words in ("exit", "hi"):
            message = clients.refusal(CHAT, 503, "provider_unavailable", json=say(words, model="my/frail"))
            assert "being reloaded" in message
        loads.release()
        wait_until(lambda: frail.status().state == "ready")
        assert clients.http.post(CHAT, json=say("hi", model="my/frail")).status_code == 200


def test_loading_failed_and_switched_off_services_say_why_while_the_rest_serve():
    loaded = threading.Event()

    def fail():
        raise LoadError("the file is corrupt")

    others = {"my/slow": worker(lambda: loaded.wait() and ScriptedEngine()), "my/broken": worker(fail)}
    with scripted_server(others=others) as (clients, _):
        wait_until(lambda: others["my/broken"].status().state == "failed")
        assert [model["available_nodes"] for model in clients.http.get("/v1/models").json()["data"]] == [
            1,
            0,
            0,
        ]
        assert {
            service["available_nodes"] for service in clients.http.get("/v1/capabilities").json()["data"]
        } == {0}
        unavailable = (503, "provider_unavailable")
        assert "loading" in clients.refusal(CHAT, *unavailable, json=say("hi", model="my/slow"))
        assert "corrupt" in clients.refusal(CHAT, *unavailable, json=say("hi", model="my/broken"))
        assert "switched off" in clients.refusal("/v1/embeddings", *unavailable, json={"input": "hi"})
        assert clients.http.post(CHAT, json=say("hi")).status_code == 200
        assert clients.http.get("/readyz").status_code == 503
        loaded.set()
        wait_until(lambda: clients.http.get("/readyz").status_code == 200)


def test_two_streamed_calls_have_their_own_indexes_and_ids(either):
    with either.sdk.chat.completions.stream(**say("calls")) as stream:
        [choice] = stream.get_final_completion().choices
    calls = choice.message.tool_calls
    assert [(call.index, call.function.name, call.function.arguments) for call in calls] == [
        (0, "a", "{}"),
        (1, "b", "{}"),
    ]
    assert calls[0].id != calls[1].id and choice.finish_reason == "tool_calls"


def test_reasoning_has_a_field_of_its_own(either):
    message = either.http.post(CHAT, json=say("think")).json()["choices"][0]["message"]
    assert message == {"role": "assistant", "content": "So.", "reasoning_content": "Hmm."}


def test_a_silent_stream_sends_comments(either_server, monkeypatch):
    monkeypatch.setattr(sse, "KEEP_ALIVE_SECONDS", 0.02)
    with (
        either_server() as (clients, engine),
        clients.http.stream("POST", CHAT, json=say("hold", stream=True)) as response,
    ):
        lines = response.iter_lines()
        assert ": keep-alive" in lines
        engine.gate.set()
        assert "data: [DONE]" in lines
