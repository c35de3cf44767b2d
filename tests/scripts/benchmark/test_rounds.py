import sys
from itertools import count

import psutil
import pytest

from scripts.benchmark import server as server_module
from scripts.benchmark.rounds import play
from scripts.benchmark.server import HOST, Contender, Failure, Launch, Server
from tests.support import wait_until


@pytest.fixture
def make_server(tmp_path, monkeypatch):
    monkeypatch.setattr(server_module, "FOLDER", tmp_path)
    made = []

    def make(name, *command):
        def launch(port):
            files = ("-m", "http.server", "--bind", HOST, "--directory", tmp_path, port)
            return Launch((sys.executable, *(command or files)), "/")

        made.append(Server(Contender(name, launch)))
        return made[-1]

    yield make
    for server in made:
        server.stop()


def test_turns_alternate_on_new_inputs_while_the_others_are_frozen(make_server):
    servers, numbers, turns = [make_server("a"), make_server("b")], count(), []

    def draw(warming):
        number = next(numbers)

        def trial(server):
            others = [process for other in servers if other is not server for process in other.processes()]
            wait_until(lambda: all(process.status() == psutil.STATUS_STOPPED for process in others))
            turns.append(server.contender.name)
            return [number, warming]

        return trial

    figures, absent = play(servers, draw, 2)
    assert "".join(turns) == "abbaab"
    assert figures["a"] == figures["b"] == [[1, False], [2, False]]
    assert not absent


def test_whoever_fails_is_absent_with_the_reason(make_server):
    def draw(warming):
        def trial(server):
            if server.contender.name == "wrong" and not warming:
                raise Failure("broke the schema")
            return [1]

        return trial

    servers = [make_server("right"), make_server("wrong"), make_server("broken", "-c", "exit('no model')")]
    assert play(servers, draw, 1) == (
        {"right": [[1]]},
        {"wrong": "broke the schema", "broken": "did not start: no model"},
    )
