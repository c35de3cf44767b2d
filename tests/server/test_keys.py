"""Keys on disk, the `quintet key` command, and what a key may do."""

import errno
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from server.config import ConfigError
from server.key_file import KEYS_FILE, OWNER_FILE, owner_key, read_keys
from server.keys import Keys
from tests.server.scripted import ScriptedEngine, say, scripted_server, worker
from tests.support import KEY, Clients, add_key, wait_until

CHAT = "/v1/chat/completions"
VERSION_1 = """{"version": 1, "keys": [{
  "concurrency": 2, "models": ["my/local"], "unshielded": false, "offline_model": "lab/local", "name": "ci",
  "sha256": "2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b",
  "created": "2027-01-04T10:00:00Z"}]}"""


def quintet_key(home, *arguments):
    command = [Path(sys.executable).with_name("quintet"), "key", *arguments]
    environment = os.environ | {"QUINTET_HOME": str(home)}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def write_with(home, fault):
    """Adds a key in a process where the statement `fault` has run."""
    code = (
        f"import os, resource, sys\nfrom server.cli import main\nimport server.commands.key\n{fault}\nmain()"
    )
    command = [sys.executable, "-c", code, "key", "add", "second"]
    environment = os.environ | {"QUINTET_HOME": str(home)}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture
def served(tmp_path):
    """A function that makes a key on a running server, and returns its holder's clients."""
    others = {"my/other": worker(ScriptedEngine), "my/down": worker(None)}
    made = []
    with scripted_server(slots=8, others=others, keys=Keys(KEY, tmp_path)) as (owner, _):
        wait_until(lambda: owner.http.get("/readyz").status_code == 200)

        def holder(**rights):
            made.append(Clients(owner.url, add_key(tmp_path, f"key{len(made)}", **rights)))
            return made[-1]

        yield holder
        for clients in made:
            clients.close()


def listed(clients):
    return [model.id for model in clients.sdk.models.list()]


def test_starts_at_once_agree_on_one_private_key(tmp_path):
    home = tmp_path / "new"
    with ThreadPoolExecutor(8) as pool:
        [key] = set(pool.map(owner_key, [home] * 8))
    assert len(key) > 40 and (home / OWNER_FILE).read_text() == f"{key}\n"
    assert {file.stat().st_mode & 0o777 for file in home.iterdir()} == {0o600}


def test_an_emptied_file_does_not_become_an_empty_key(tmp_path):
    (tmp_path / OWNER_FILE).write_text("\n")
    with pytest.raises(ConfigError, match="empty"):
        owner_key(tmp_path)


def test_version_1_of_the_file_opens_whole(tmp_path):
    (tmp_path / KEYS_FILE).write_text(VERSION_1)
    assert Keys(KEY, tmp_path).holder(b"secret").model_dump(exclude={"id"}) == {
        "name": "ci",
        "concurrency": 2,
        "models": ["my/local"],
        "unshielded": False,
        "offline_model": "lab/local",
    }


def test_a_key_is_added_listed_and_revoked_under_a_running_server(tmp_path):
    with scripted_server(keys=Keys(KEY, tmp_path)) as (owner, _):
        key = quintet_key(tmp_path, "add", "laptop", "--concurrency", "7", "--model", "my/local").stdout
        with closing(Clients(owner.url, key.strip())) as laptop:
            assert laptop.http.post(CHAT, json=say("hi")).status_code == 200
            *_, row = (listing := quintet_key(tmp_path, "list").stdout).splitlines()
            assert row.split()[:1] + row.split()[2:] == ["laptop", "7", "my/local"]
            assert key.strip() not in listing + (tmp_path / KEYS_FILE).read_text()
            assert (tmp_path / KEYS_FILE).stat().st_mode & 0o777 == 0o600
            assert quintet_key(tmp_path, "revoke", "laptop").returncode == 0
            laptop.refusal(CHAT, 401, "invalid_api_key", json=say("hi"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "first"], "already"),
        (["add", "owner"], "already"),
        (["add", "two\nlines"], "name"),
        (["add", "second", "--concurrency", "0"], "concurrency"),
        (["revoke", "second"], "no key named"),
        (["revoke", "owner"], OWNER_FILE),
    ],
)
def test_a_mistake_changes_nothing(tmp_path, arguments, message):
    add_key(tmp_path, "first")
    result = quintet_key(tmp_path, *arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr and "Traceback" not in result.stderr
    assert [key.name for key in read_keys(tmp_path)] == ["first"]


def test_writers_at_once_lose_no_key(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda name: quintet_key(tmp_path, "add", name), "abcdef"))
    keys = Keys(KEY, tmp_path)
    assert [keys.holder(result.stdout.strip().encode()).name for result in results] == list("abcdef")


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        (
            "sys.addaudithook(lambda event, _: event == 'os.rename' and os.kill(os.getpid(), 9))",
            -signal.SIGKILL,
        ),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))", 1),
    ],
    ids=["killed", "disk full"],
)
def test_a_write_that_breaks_off_keeps_the_keys_and_blocks_no_later_one(tmp_path, fault, status):
    add_key(tmp_path, "first")
    result = write_with(tmp_path, fault)
    assert (result.returncode, result.stdout) == (status, "")
    add_key(tmp_path, "third")
    assert [key.name for key in read_keys(tmp_path)] == ["first", "third"]


@pytest.mark.parametrize("content", ["{", json.dumps({"version": 2, "keys": []})])
def test_a_file_that_cannot_be_read_admits_only_the_owner_and_is_not_overwritten(tmp_path, content):
    key = add_key(tmp_path, "first").encode()
    keys = Keys(KEY, tmp_path)
    (tmp_path / KEYS_FILE).write_text(content)
    assert (keys.holder(key), keys.holder(KEY.encode()).name) == (None, "owner")
    with pytest.raises(ConfigError, match="damaged"):
        add_key(tmp_path, "second")
    assert (tmp_path / KEYS_FILE).read_text() == content


def test_a_passing_fault_in_reading_locks_nobody_out_for_good(tmp_path, monkeypatch):
    def out_of_descriptors(_):
        raise OSError(errno.EMFILE, "Too many open files")

    keys, key = Keys(KEY, tmp_path), add_key(tmp_path, "laptop").encode()
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(Path, "read_bytes", out_of_descriptors)
        assert keys.holder(key) is None
    assert keys.holder(key).name == "laptop"


def test_a_new_key_under_an_old_name_is_another_owner(tmp_path):
    keys = Keys(KEY, tmp_path)
    old = keys.holder(add_key(tmp_path, "shared").encode())
    (tmp_path / KEYS_FILE).unlink()
    assert keys.holder(add_key(tmp_path, "shared").encode()).id != old.id


def test_a_key_sees_and_calls_only_its_models(served):
    narrow = served(models=["my/other"])
    assert listed(narrow) == ["my/other"] and listed(served()) == ["my/local", "my/other", "my/down"]
    assert narrow.http.post(CHAT, json=say("hi", model="my/other")).status_code == 200
    assert narrow.sdk.models.retrieve("my/other").name == "script"
    narrow.refusal(CHAT, 403, "model_not_allowed", json=say("hi"))
    assert narrow.http.get("/v1/models/my/local").status_code == 403
    assert "my/local" not in narrow.refusal(CHAT, 404, "model_not_found", json=say("hi", model="gpt"))


def test_a_key_without_unshielded_access_has_the_services_only(served):
    shielded = served(unshielded=False)
    assert listed(shielded) == []
    shielded.refusal(CHAT, 403, "unshielded_access_required", json=say("hi"))
    assert "switched off" in shielded.refusal(
        "/v1/embeddings", 503, "provider_unavailable", json={"input": "a"}
    )


def test_a_keys_own_concurrency_binds_it_alone(served):
    single = served(concurrency=1)
    with closing(single.send_unread(CHAT, say("hold"))):
        wait_until(lambda: single.sdk.models.retrieve("my/local").inflight == 1)
        assert "own --concurrency" in single.refusal(CHAT, 429, "client_concurrency_exceeded", json=say("hi"))
        assert served().http.post(CHAT, json=say("hi")).status_code == 200


def test_an_offline_model_is_stood_in_for_only_by_the_keys_setting(served):
    served().refusal(CHAT, 503, "provider_unavailable", json=say("hi", model="my/down"))
    covered = served(offline_model="my/other")
    for asked, answered in [("my/down", "my/other"), ("my/local", "my/local")]:
        response = covered.http.post(CHAT, json=say("hi", model=asked))
        assert (response.json()["model"], response.headers["X-Ompera-Model"]) == (answered, answered)
