"""Fairness between keys, and the bounds on memory."""

import http.client
import json
import os
import re
import sys
import threading
import time
from contextlib import ExitStack, closing

import pytest

from engines import worker
from server.keys import Keys
from tests.server.scripted import say, scripted_server
from tests.support import KEY, Clients, add_key, config_with, serving, wait_until

CHAT = "/v1/chat/completions"
MEBIBYTE = 2**20


def load(clients):
    model = clients.sdk.models.retrieve("my/local")
    return model.inflight, model.queued


def announce(clients, size, key=KEY):
    """Send a request's headers, and none of its body."""
    connection = http.client.HTTPConnection(clients.url.removeprefix("http://"), timeout=30)
    connection.request("POST", CHAT, headers={"Authorization": f"Bearer {key}", "Content-Length": str(size)})
    return closing(connection)


def test_a_wrong_key_is_refused_before_the_body_is_sent():
    with scripted_server() as (clients, _), announce(clients, 1000, "wrong") as connection:
        assert connection.getresponse().status == 401


def test_a_key_that_fills_the_slots_and_the_queue_does_not_starve_another(tmp_path, either_server):
    with (
        either_server(slots=2, queue=2, keys=Keys(KEY, tmp_path)) as (greedy, _),
        closing(Clients(greedy.url, add_key(tmp_path, "modest"))) as modest,
        ExitStack() as held,
    ):
        for _ in range(4):
            held.enter_context(closing(greedy.send_unread(CHAT, say("hold"))))
        wait_until(lambda: load(greedy) == (2, 2))
        greedy.refusal(CHAT, 429, "model_busy", json=say("hi"))
        assert modest.http.post(CHAT, json=say("hi")).status_code == 200
        wait_until(lambda: load(greedy) == (2, 2))


def test_a_real_reply_that_was_paused_for_another_key_goes_on_where_it_was(tmp_path):
    def asking_for(pattern):
        schema = {"name": "text", "schema": {"type": "string", "pattern": pattern}}
        return say("Write.", response_format={"type": "json_schema", "json_schema": schema})

    with (
        serving(config_with(chat={"slots": 2}), keys=Keys(KEY, tmp_path)) as greedy,
        closing(Clients(greedy.url, add_key(tmp_path, "modest"))) as modest,
    ):
        connections = [greedy.send_unread(CHAT, asking_for("^[0-9]{100}$")) for _ in range(2)]
        wait_until(lambda: load(greedy) == (2, 0))
        assert modest.http.post(CHAT, json=asking_for("^ok$")).status_code == 200
        assert sum(load(greedy)) == 2  # it did not wait for either to end
        for connection in connections:
            with closing(connection):
                [choice] = json.load(connection.getresponse())["choices"]
            assert re.fullmatch('"[0-9]{100}"', choice["message"]["content"])


def test_a_key_with_much_to_decode_does_not_hold_up_another(tmp_path):
    with (
        scripted_server(queue=20, keys=Keys(KEY, tmp_path)) as (greedy, engine),
        closing(Clients(greedy.url, add_key(tmp_path, "modest"))) as modest,
        ExitStack() as held,
    ):
        prepared, turns, prepare = [], threading.Semaphore(0), engine.prepare
        engine.prepare = lambda request: (prepared.append(request.owner), turns.acquire(), prepare(request))[
            2
        ]
        for number, clients in enumerate([*[greedy] * 10, modest], start=1):
            held.enter_context(closing(clients.send_unread(CHAT, say("hi"))))
            wait_until(lambda number=number: sum(load(greedy)) == number)
        turns.release(11)
        wait_until(lambda: len(prepared) == 11)
        assert prepared[-1] == "owner"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a priority for each thread")
def test_the_models_thread_yields_the_cores_to_the_event_loop():
    with scripted_server() as (clients, engine):
        seen, step = [], engine.step
        engine.step = lambda jobs: (seen.append(os.nice(0)), step(jobs))
        assert clients.http.post(CHAT, json=say("hi")).status_code == 200
    assert seen[0] == min(os.nice(0) + worker.NICENESS, 19)


def test_retry_after_grows_with_the_wait(either_server):
    with either_server(slots=1, queue=8) as (clients, _), ExitStack() as held:
        for _ in range(9):
            held.enter_context(closing(clients.send_unread(CHAT, say("hold"))))
        wait_until(lambda: load(clients) == (1, 8))
        time.sleep(0.5)
        assert 4 <= int(clients.http.post(CHAT, json=say("hi")).headers["Retry-After"]) <= 60


@pytest.mark.parametrize("chunked", [False, True])
def test_bodies_in_memory_are_bounded_in_bytes_and_shared_between_keys(tmp_path, chunked):
    body = json.dumps(say("hi")).encode().ljust(MEBIBYTE // 4)

    def status(clients):
        return clients.http.post(CHAT, content=iter([body]) if chunked else body).status_code

    with (
        scripted_server({"body_memory": 1}, keys=Keys(KEY, tmp_path)) as (clients, _),
        closing(Clients(clients.url, add_key(tmp_path, "other"))) as other,
    ):
        with announce(clients, MEBIBYTE):
            wait_until(lambda: status(clients) == 429)
            assert "body_memory" in clients.refusal(CHAT, 429, "model_busy", content=body)
            assert status(other) == 200
        wait_until(lambda: status(clients) == 200)


def test_decoded_input_is_bounded_in_bytes():
    with scripted_server(slots=4) as (clients, engine):
        engine.held_bytes = lambda work: worker.DECODED_BYTES * work.count("large")
        with closing(clients.send_unread(CHAT, say("hold large"))):
            wait_until(lambda: load(clients) == (1, 0))
            assert "input" in clients.refusal(CHAT, 429, "model_busy", json=say("large"))
        wait_until(lambda: clients.http.post(CHAT, json=say("large")).status_code == 200)


def test_a_client_that_never_reads_loses_its_place_at_the_deadline(either_server):
    flood = say(" ".join(["x" * 100_000] * 70), stream=True)
    with (
        either_server({"request_timeout": 2, "key_concurrency": 1}) as (clients, engine),
        closing(clients.send_unread(CHAT, flood)),
    ):
        wait_until(lambda: engine.batches)
        wait_until(lambda: clients.http.post(CHAT, json=say("hi")).status_code == 200)
        assert load(clients) == (0, 0)
