"""A short soak of a real server, and for each claim a soak that breaks it."""

from dataclasses import replace

import pytest

from scripts.soak import claims
from scripts.soak.client import RIGHT, Manner, Visit, judge
from scripts.soak.errands import PATHS, Errands
from scripts.soak.run import SETTINGS, Soak, Watch, soak
from scripts.soak.server import Quintet
from scripts.soak.traffic import GREEDY, MODEST, Capacity

MEBIBYTE = claims.MEBIBYTE
SHORT_QUEUES = "".join(
    f"{table}.slots = 2\n{table}.queue = 2\n"
    for table in ('chat."my/local"', "embeddings", "speech", "ocr", "translation")
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Quintet(tmp_path_factory.mktemp("soak"), settings=SETTINGS + SHORT_QUEUES) as server:
        yield server


def test_an_answer_to_another_request_is_noticed(server):
    errands = Errands(server)
    for service in PATHS.keys() - {"speech"}:
        asked, other = errands.new(service), errands.new(service)
        answer = server.ask(PATHS[service], asked.body).encode()
        assert judge(asked, answer) == RIGHT != judge(other, answer)


def test_a_short_soak(server):
    """The other claims rest on times and trends, which take minutes on a quiet machine."""
    seen = soak(server, seconds=4, seed=0)
    for claim in (claims.ends_well, claims.never_fails, claims.settles, claims.bodies_are_bounded):
        holds, figures = claim(seen)
        assert holds, figures
    assert {visit.outcome for visit in seen.overload if visit.caller == MODEST} == {RIGHT}
    assert "model_busy" in {visit.outcome for visit in seen.overload if visit.caller == GREEDY}


def answered(caller, ended, size=1):
    return Visit("ocr", caller, Manner(), size, began=0, ended=ended, status=200, outcome=RIGHT)


QUEUE = [answered(GREEDY, ended) for ended in (3, 7, 11, 15)]
REFUSAL = Visit(
    "ocr", GREEDY, Manner(), 1, began=1, ended=1, status=429, outcome="model_busy", retry_after=10
)
QUIET = answered(MODEST, 0.5)
LEVEL = Watch([1000 * MEBIBYTE] * 9, [0.01])
SOUND = Soak(
    seconds=1,
    slots={"ocr": 1},
    capacity=Capacity({"ocr": 1.2}),
    calm=[],
    overload=[*QUEUE, QUIET, REFUSAL],
    flood=[answered(GREEDY, 1, 16 * MEBIBYTE)],
    in_overload=LEVEL,
    in_flood=LEVEL,
    left_over={"inflight": 0},
    log="",
)


def with_refusal(**changes):
    return {"overload": [*QUEUE, QUIET, replace(REFUSAL, **changes)]}


@pytest.mark.parametrize(
    ("claim", "fault"),
    [
        (claims.overloaded, {"seconds": 2}),
        (claims.ends_well, with_refusal(status=200, outcome="wrong answer")),
        (claims.ends_well, with_refusal(status=502, outcome="provider_request_failed")),
        (claims.ends_well, with_refusal(retry_after=None)),
        (claims.never_fails, with_refusal(status=500)),
        (claims.never_fails, {"log": "KeyError was raised at"}),
        (claims.settles, {"left_over": {"inflight": 1}}),
        (claims.memory_is_flat, {"in_overload": Watch([size * MEBIBYTE for size in range(1000, 1090, 10)])}),
        (claims.bodies_are_bounded, {"flood": SOUND.flood * 9}),
        (claims.bodies_are_bounded, {"in_flood": Watch([1000 * MEBIBYTE, 2000 * MEBIBYTE])}),
        (claims.nobody_starves, with_refusal(caller=MODEST)),
        (claims.nobody_starves, {"overload": [*QUEUE, answered(MODEST, 15)]}),
        (claims.retry_after_is_true, with_refusal(retry_after=1)),
        (claims.retry_after_is_true, with_refusal(retry_after=60)),
        (claims.stays_responsive, {"in_flood": Watch(waits=[2])}),
    ],
)
def test_each_claim_can_break(claim, fault):
    assert claim(SOUND)[0]
    assert not claim(replace(SOUND, **fault))[0]
