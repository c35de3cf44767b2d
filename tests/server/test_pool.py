"""What only a pool does, on a real Ray. `test_app.py` holds a pool to all that one process does."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

from engines.errors import Busy, LoadError
from engines.pool.cluster import check_room
from engines.pool.errors import ClusterError
from engines.pool.settings import Share
from engines.worker import DECODED_BYTES
from server.config import model_store
from tests.server.scripted import say, scripted_server, worker
from tests.server.test_cli import QUINTET, started
from tests.support import KEY, Clients, wait_until

CHAT = "/v1/chat/completions"


@pytest.fixture(scope="module")
def two_copies(local_ray):
    with local_ray.scripted_copies("two", 2) as copies:
        yield copies


def entry(clients, *fields, index=0):
    model = clients.http.get("/v1/models").json()["data"][index]
    return tuple(model[field] for field in fields)


def wait_for_copies(clients, count):
    wait_until(lambda: entry(clients, "copies") == (count,), 180)


def outcome(response):
    """The status, and the code of the error in the body or the stream, if there is one."""
    last = response.text.removesuffix("data: [DONE]\n\n").strip().rpartition("data: ")[2]
    return response.status_code, json.loads(last).get("error", {}).get("code")


def test_copies_share_the_load_batch_past_rays_default_and_add_up(two_copies):
    with scripted_server(slots=8, queue=1, host=two_copies.host) as (clients, _), ExitStack() as stack:
        wait_for_copies(clients, 2)
        for _ in range(18):
            stack.enter_context(closing(clients.send_unread(CHAT, say("hold"))))
        totals = ("owned_by", "pool", "available_nodes", "capacity", "inflight", "queued")
        wait_until(lambda: entry(clients, *totals) == ("ompera-pool", "team", 2, 16, 16, 2))
        wait_until(lambda: two_copies.each(lambda copy: len(copy.engine.batches[-1])) == [8, 8])
        clients.refusal(CHAT, 429, "model_busy", json=say("hi"))


def test_a_copy_that_dies_takes_only_the_reply_that_it_had_begun(two_copies):
    bodies = [say("unseen hold"), say("hold", stream=True), say("begun hold", stream=True)]
    with scripted_server(slots=8, host=two_copies.host) as (clients, _), ThreadPoolExecutor(6) as pool:
        wait_for_copies(clients, 2)
        replies = []
        for body in bodies:  # one of each to each copy
            replies.extend(pool.submit(clients.http.post, CHAT, json=body) for _ in range(2))
            wait_until(lambda: entry(clients, "inflight") == (len(replies),))
        wait_until(lambda: two_copies.each(lambda copy: copy.engine.batches[-1]) == [["hold"] * 3] * 2)
        victim = two_copies.pids()[0]
        os.kill(victim, signal.SIGKILL)
        wait_until(lambda: entry(clients, "copies", "capacity", "inflight") == (1, 8, 5))
        two_copies.gate.set()
        *unbegun, one, other = [outcome(reply.result()) for reply in replies]
        assert unbegun == [(200, None)] * 4
        assert {one, other} == {(200, None), (200, "provider_request_failed")}
        wait_for_copies(clients, 2)
        assert victim not in two_copies.pids()


def test_a_request_whose_copy_dies_waits_for_room_on_a_full_one(two_copies):
    with (
        scripted_server(slots=1, queue=0, host=two_copies.host) as (clients, _),
        ThreadPoolExecutor(2) as pool,
    ):
        wait_for_copies(clients, 2)
        replies = [pool.submit(clients.http.post, CHAT, json=say("hold", stream=True)) for _ in range(2)]
        wait_until(lambda: entry(clients, "inflight") == (2,))
        os.kill(two_copies.pids()[0], signal.SIGKILL)
        wait_for_copies(clients, 1)
        wait_until(lambda: any(two_copies.each(lambda copy: copy.calls > 1)))
        two_copies.gate.set()
        assert [outcome(reply.result()) for reply in replies] == [(200, None)] * 2


def test_copies_that_die_together_do_not_use_up_a_requests_attempts(local_ray):
    with (
        local_ray.scripted_copies("four", 4) as copies,
        scripted_server(host=copies.host) as (clients, _),
        ThreadPoolExecutor(2) as pool,
    ):
        wait_for_copies(clients, 4)
        replies = [pool.submit(clients.http.post, CHAT, json=say("hold")) for _ in range(2)]
        wait_until(lambda: entry(clients, "inflight") == (2,))
        *victims, _ = sorted(copies.each(lambda copy: (copy.calls, os.getpid())))  # a busy one survives
        for _, pid in victims:
            os.kill(pid, signal.SIGKILL)
        copies.gate.set()
        assert [outcome(reply.result()) for reply in replies] == [(200, None)] * 2


def test_a_copy_that_has_no_memory_for_a_request_leaves_it_to_another(two_copies):
    def weigh(copy):
        copy.engine.held_bytes = lambda work: DECODED_BYTES * work.count("large")

    with scripted_server(host=two_copies.host) as (clients, _):
        wait_for_copies(clients, 2)
        two_copies.each(weigh)
        with ExitStack() as stack:
            for number, words in enumerate(["hold large", "hold"], start=1):
                stack.enter_context(closing(clients.send_unread(CHAT, say(words))))
                wait_until(lambda number=number: entry(clients, "inflight") == (number,))
            answers = [clients.http.post(CHAT, json=say(f"large {number}")) for number in range(4)]
        assert set(map(outcome, answers)) == {(200, None)}


def test_a_silent_copy_does_not_hide_the_others(two_copies, monkeypatch):
    monkeypatch.setattr("engines.pool.census.SILENT_SECONDS", 1)
    with scripted_server(host=two_copies.host) as (clients, _):
        for silent in map(psutil.Process, two_copies.pids()):
            wait_for_copies(clients, 2)
            silent.suspend()
            try:
                wait_until(lambda: entry(clients, "copies") == (1,))
                assert outcome(clients.http.post(CHAT, json=say("hi"))) == (200, None)
            finally:
                silent.resume()


def test_when_every_copy_dies_the_request_fails_and_the_pool_is_offline_until_ray_refills_it(two_copies):
    with scripted_server(host=two_copies.host) as (clients, _), ThreadPoolExecutor(1) as pool:
        wait_for_copies(clients, 2)
        reply = pool.submit(clients.http.post, CHAT, json=say("hold"))
        wait_until(lambda: entry(clients, "inflight") == (1,))
        for pid in two_copies.pids():
            os.kill(pid, signal.SIGKILL)
        assert outcome(reply.result()) == (502, "all_providers_failed")
        clients.refusal(CHAT, 503, "provider_unavailable", json=say("hi"))
        wait_for_copies(clients, 0)
        wait_for_copies(clients, 2)
        assert outcome(clients.http.post(CHAT, json=say("hi"))) == (200, None)


def test_a_copy_whose_model_fails_to_load_is_passed_over_and_reported(two_copies):
    def load():
        raise LoadError("the file is corrupt")

    def spoil(copy):
        if os.getpid() == pid:
            copy.worker.stop()
            copy.worker = worker(load)
            copy.worker.start()

    with scripted_server(host=two_copies.host) as (clients, _):
        wait_for_copies(clients, 2)
        pid = two_copies.pids()[0]
        two_copies.each(spoil)
        assert {outcome(clients.http.post(CHAT, json=say(f"hi {n}"))) for n in range(4)} == {(200, None)}
        wait_until(lambda: "corrupt" in str(entry(clients, "notes")))
        assert entry(clients, "state", "copies") == ("ready", 1)


def test_a_large_request_and_its_reply_cross_rays_object_store(one_copy):
    text = "x" * 2**20
    with scripted_server(host=one_copy.host) as (clients, _):
        assert clients.sdk.chat.completions.create(**say(text)).choices[0].message.content == text


def test_retry_after_comes_from_the_copy(one_copy):
    def refuse(copy):
        def prepare(_):
            raise Busy("scripted", retry_after=7)

        copy.engine.prepare = prepare

    with scripted_server(host=one_copy.host) as (clients, _):
        one_copy.each(refuse)
        assert clients.http.post(CHAT, json=say("hi")).headers["Retry-After"] == "7"


def test_copies_that_a_killed_front_left_never_answer_for_the_next(local_ray):
    with local_ray.scripted_copies("again", 1) as left:
        wait_until(left.pids, 180)
        earlier = left.pids()
        with local_ray.scripted_copies("again", 1) as fresh:
            wait_until(fresh.pids, 180)
            assert fresh.pids() != earlier


def test_a_fault_is_logged_by_its_copy_without_the_requests_text(one_copy):
    with scripted_server(host=one_copy.host) as (clients, _):
        clients.refusal(CHAT, 502, "provider_request_failed", json=say("raise SECRET"))
    import ray

    folder = Path(ray._private.worker.global_worker.node.get_logs_dir_path())
    logs = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert b"ValueError was raised" in logs
    assert b"SECRET" not in logs


def test_a_local_ray_keeps_to_this_machine(one_copy):
    one_copy.host(1, 1)
    processes = psutil.Process().children(recursive=True)
    [copy] = [process for process in processes if process.pid in one_copy.pids()]
    [head] = [process for process in processes if "--modules-to-load=UsageStatsHead" in process.cmdline()]
    [raylet] = [process for process in processes if process.name() == "raylet"]
    [store] = [process for process in processes if process.name() == "gcs_server"]
    # This process may still be connected to the hub, from another test's download.
    sockets = [each for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN]
    sockets += [each for process in (copy, head, raylet, store) for each in process.net_connections()]
    for socket in sockets:
        assert ip_address(socket.laddr.ip.removeprefix("::ffff:")).is_loopback
    environment = head.environ()
    assert (environment["RAY_USAGE_STATS_ENABLED"], environment["RAY_AUTH_MODE"]) == ("0", "token")
    assert Path(environment["HOME"], "ray_bootstrap_config.yaml").exists()
    assert one_copy.each(lambda _: Path.home()) == [Path.home()]


def test_a_local_ray_refuses_shares_that_it_could_never_place(local_ray):
    check_room([Share(copies=2, cpus=0.25), Share(cpus=0.5)])
    with pytest.raises(ClusterError, match="need 4096 CPUs"):
        check_room([Share(copies=2, cpus=2048)])


@pytest.fixture(scope="module")
def real(local_ray, tmp_path_factory):
    """The command, joined to the tests' Ray: real chat and embeddings, and a broken `my/…` beside them."""
    import ray

    home = tmp_path_factory.mktemp("home")
    (home / "models").symlink_to(model_store().folder)
    (home / "broken.gguf").write_bytes(b"not a model")
    (home / "pool.toml").write_text("""
        chat."my/local" = {threads = 1, context = 2048}
        chat."my/broken".model = "broken.gguf"
        embeddings.threads = 1
        speech.enabled = false
        ocr.enabled = false
        translation.enabled = false
        pool.chat."my/local".copies = 2
        pool.chat."my/broken".copies = 0
    """)
    flags = ("--small", "--config", home / "pool.toml", "--pool", "team")
    flags += ("--ray-address", ray.get_runtime_context().gcs_address)
    with (
        started(*flags, QUINTET_API_KEY=KEY, QUINTET_HOME=str(home)) as (url, _),
        closing(Clients(url)) as clients,
    ):
        wait_until(lambda: clients.http.get("/v1/models/team/local").json()["copies"] == 2, 180)
        yield clients, home
    wait_until(lambda: not any("team" in name for name in ray.serve.status().applications), 180)


def test_a_pool_lists_its_services_beside_the_fronts_own(real):
    clients, _ = real
    models = {model["id"]: model for model in clients.http.get("/v1/models").json()["data"]}
    assert {address: (model["owned_by"], model.get("pool")) for address, model in models.items()} == {
        "my/broken": ("ompera-owner", None),
        "team/local": ("ompera-pool", "team"),
    }
    assert (models["team/local"]["available_nodes"], models["team/local"]["capacity"]) == (2, 8)
    *_, embeddings = clients.http.get("/v1/capabilities").json()["data"]
    assert (embeddings["pool"], embeddings["copies"], embeddings["capacity"]) == ("team", 1, 32)
    cat, kitten, tax = (
        item.embedding
        for item in clients.sdk.embeddings.create(model="", input=["cat", "kitten", "tax"]).data
    )
    assert sum(map(float.__mul__, cat, kitten)) > sum(map(float.__mul__, cat, tax)) + 0.2


def test_each_turn_of_a_conversation_finds_its_prefix(real):
    clients, _ = real
    conversations = [[{"role": "system", "content": "Be brief."}] for _ in range(4)]

    def turn(messages, words):
        messages.append({"role": "user", "content": words})
        reply = clients.sdk.chat.completions.create(model="team/local", messages=messages, max_tokens=4)
        messages.append({"role": "assistant", "content": reply.choices[0].message.content})
        return reply.usage

    with ThreadPoolExecutor(4) as pool:  # at once, so that they spread over both copies
        earlier = list(pool.map(turn, conversations, [f"{n} geese cross a road. " * 8 for n in range(4)]))
    for messages, first in zip(conversations, earlier, strict=True):
        assert turn(messages, "Why?").prompt_tokens_details.cached_tokens >= first.prompt_tokens - 8


def test_a_key_with_the_offline_setting_is_answered_by_the_pool(real):
    clients, home = real
    body = say("What is the capital of France?", model="my/broken", temperature=0, stop=".")
    clients.refusal(CHAT, 503, "provider_unavailable", json=body)
    command = [QUINTET, "key", "add", "traveller", "--offline-model", "team/local"]
    key = subprocess.check_output(command, env=os.environ | {"QUINTET_HOME": str(home)}, text=True).strip()
    with closing(Clients(clients.url, key)) as traveller:
        response = traveller.http.post(CHAT, json=body)
        chunks = list(traveller.sdk.chat.completions.create(**body, stream=True))
    assert (response.json()["model"], response.headers["X-Ompera-Model"]) == ("team/local", "team/local")
    assert "Paris" in "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert {chunk.model for chunk in chunks} == {"team/local"}
