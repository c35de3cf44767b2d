"""One round of each row. `warming` asks for the least that takes the same code paths."""

import time
from collections.abc import Callable, Sequence

from scripts.benchmark import chat_requests as chat
from scripts.benchmark.client import Clients, counters, first_and_later_tokens, seconds_per_unit
from scripts.benchmark.inputs import Inputs
from scripts.benchmark.server import Server
from scripts.benchmark.service_requests import embedding, reading, transcription, translation

Trial = Callable[[Server], Sequence[float]]
"""Holds one round's inputs, and gives a contender's figures on them."""

SETTLING_SECONDS, IDLE_SECONDS = 1, 3


def schema(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[chat.schema_reply(inputs) for _ in range(1 if warming else 2)]])


def tool(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[chat.tool_call(inputs) for _ in range(1 if warming else 2)]])


def shared_prompt(inputs: Inputs, warming: bool) -> Trial:
    return streams(inputs, warming) if warming else _timed([[each] for each in chat.on_one_prompt(inputs, 4)])


def quote(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[chat.quotation(inputs) for _ in range(1 if warming else 2)]])


def prose(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[chat.prose(inputs, 8)] if warming else [chat.prose(inputs), chat.prose(inputs)]])


def streams(inputs: Inputs, warming: bool, **sampling: float) -> Trial:
    return _timed([[chat.prose(inputs, 8 if warming else 80, **sampling)] for _ in range(4)])


def sampled_streams(inputs: Inputs, warming: bool) -> Trial:
    return streams(inputs, warming, temperature=0.8, top_p=0.95)


def outside_the_model(inputs: Inputs, warming: bool) -> Trial:
    """The share of four streams' time that Quintet's own metrics place outside llama.cpp."""

    def share(work: Trial, server: Server) -> float:
        before = counters(server)
        work(server)
        spent = counters(server) - before
        return 1 - spent["quintet_model_seconds_total"] / spent["quintet_reply_seconds_total"]

    works = streams(inputs, warming), sampled_streams(inputs, warming)
    return lambda server: [share(work, server) for work in works]


def large_model(inputs: Inputs, warming: bool) -> Trial:
    request = chat.long_prompt(inputs, warming)
    return lambda server: first_and_later_tokens(server, request)


def sentences(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[embedding(inputs.sentences(64)) for _ in range(4)]])


def paragraphs(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[embedding([inputs.paragraph(inputs.chance.randint(20, 180)) for _ in range(64)])]])


def many_clients(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[embedding([text]) for text in inputs.sentences(12)] for _ in range(16)])


def one_sentence(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[embedding([text]) for text in inputs.sentences(64)]])


def clips(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[transcription(*inputs.speech()) for _ in range(1 if warming else 4)]])


def long_speech(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[transcription(*inputs.speech(0 if warming else 295))]])


def scans(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[reading(*inputs.scan()) for _ in range(1 if warming else 8)]])


def photo(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[reading(*inputs.photo())]])


def four_translations(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[translation(inputs, 1) for _ in range(1 if warming else 2)] for _ in range(4)])


def eight_sentences(inputs: Inputs, warming: bool) -> Trial:
    return _timed([[translation(inputs, 8)]])


def together(inputs: Inputs, warming: bool) -> Trial:
    """About as much work for each service. Gives the seconds for all of it, and the memory after it."""
    count = 1 if warming else 2
    clients = [
        [chat.schema_reply(inputs) for _ in range(2 * count)],
        [embedding(inputs.sentences(64)) for _ in range(4 * count)],
        [transcription(*inputs.speech()) for _ in range(count)],
        [reading(*inputs.scan()) for _ in range(count)],
        [translation(inputs, 4, scripted=False) for _ in range(count)],
    ]
    return lambda server: (seconds_per_unit(server, clients) * sum(map(len, clients)), _memory(server))


def start(inputs: Inputs, warming: bool) -> Trial:
    def restart(server: Server) -> Sequence[float]:
        server.stop()
        seconds = server.start()
        time.sleep(SETTLING_SECONDS)
        before = _cpu_seconds(server)
        time.sleep(IDLE_SECONDS)
        return seconds, _memory(server), (_cpu_seconds(server) - before) / IDLE_SECONDS

    return (lambda server: ()) if warming else restart  # its first start has warmed the disk's cache


def _timed(clients: Clients) -> Trial:
    return lambda server: [seconds_per_unit(server, clients)]


def _memory(server: Server) -> float:
    return float(sum(process.memory_info().rss for process in server.processes()))


def _cpu_seconds(server: Server) -> float:
    return float(sum(times.user + times.system for times in (p.cpu_times() for p in server.processes())))
