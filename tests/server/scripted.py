"""An engine that does what the words of a chat message say, for testing everything around engines."""

import threading
import time
from contextlib import contextmanager

from engines.chat.types import CallPiece, Delta, Usage
from engines.engine import Engine
from engines.ensemble import Ensemble
from engines.errors import InvalidInput, UnusableOutput
from engines.service import Description
from engines.settings import ServiceSettings
from engines.worker import Worker
from tests.support import config_with, serving, wait_until


class ScriptedEngine(Engine):
    def __init__(self):
        self.gate = threading.Event()
        self.batches = []
        self.released = 0

    def prepare(self, request):
        words = request.messages[0].content.split()
        if "invalid" in words:
            raise InvalidInput("messages: scripted refusal")
        return words

    def step(self, jobs):
        words = [job.work[0] for job in jobs]
        self.batches.append(words)
        if "raise" in words:
            raise ValueError("scripted fault")
        if "exit" in words:
            raise SystemExit
        for job, word in zip(jobs, words, strict=True):
            if word == "hold" and not self.gate.is_set():
                time.sleep(0.002)
            elif word == "garble":
                job.fail(UnusableOutput("scripted garbage"))
            elif word == "calls":
                job.emit(Delta(0, calls=(CallPiece(0, "a", "{}"), CallPiece(1, "b", "{"))))
                job.finish(Delta(0, calls=(CallPiece(1, None, "}"),), finish_reason="tool_calls"))
            elif word == "think":
                job.finish(Delta(0, "So.", "Hmm.", finish_reason="stop"))
            elif len(job.work) > 1:
                job.emit(Delta(0, job.work.pop(0)))
            else:
                job.finish(Delta(0, word, finish_reason="stop"), Usage(1, 0, 1))

    def release(self, work):
        self.released += 1

    def warm_up(self):
        pass


def worker(load, **settings):
    return Worker(
        "scripted",
        ServiceSettings(model="script", **settings),
        lambda: (load(), Description("script", "cpu")),
    )


def in_process(slots, queue):
    engine = ScriptedEngine()
    return worker(lambda: engine, slots=slots, queue=queue), engine


@contextmanager
def scripted_server(server=None, slots=2, queue=1, others=None, host=in_process, **options):
    """Yields the clients and the engine behind `my/local`. `others` adds workers by chat address."""
    chat, engine = host(slots, queue)
    ensemble = Ensemble(
        {"my/local": chat, **(others or {})}, *(worker(None, enabled=False) for _ in range(4))
    )
    with serving(config_with(server), ensemble, **options) as clients:
        wait_until(lambda: chat.status().state == "ready")
        yield clients, engine


def say(words, **fields):
    return {"model": "my/local", "messages": [{"role": "user", "content": words}]} | fields
