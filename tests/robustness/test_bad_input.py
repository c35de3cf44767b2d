"""A real server process refuses each bad request under a cap on memory, while a stream flows beside it."""

import json
import re
import select
import socket
import sys
import threading
import time
from itertools import pairwise
from pathlib import Path

import pytest

from tests.robustness import bad_input as bad
from tests.robustness.bad_input import ASK, CHAT, MEBIBYTE, OCR, SPEECH, repeated, with_raw, with_schema
from tests.robustness.wire import answer, chunk, head, opened, posted, response
from tests.support import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")

MOST_MEMORY = 256 * MEBIBYTE
STALL_SECONDS = 5  # far beyond any pause of a busy machine's making
EMBEDDINGS, TRANSLATIONS = "/v1/embeddings", "/v1/translations"
RESPONSES, COMPLETIONS = "/v1/responses", "/v1/completions"
NO_END = ASK | {"stream": True, "max_tokens": 8000, "temperature": 0, "logit_bias": {"0": -100, "2": -100}}
MODEL = {"model": "my/local"}
TEXT_IN = {
    CHAT: ASK | {"messages": [{"role": "user", "content": "RAW"}]},
    RESPONSES: MODEL | {"input": "RAW"},
    COMPLETIONS: MODEL | {"prompt": "RAW"},
    EMBEDDINGS: {"input": "RAW"},
    TRANSLATIONS: {"input": "RAW", "target_language": "de"},
    OCR: {"image_base64": "RAW"},
    SPEECH: {"audio_base64": "RAW"},
}
BAD_JSON = {
    "deep arrays": b"[" * 40_000 + b"]" * 40_000,
    "deep objects": b'{"a":' * 40_000 + b"1" + b"}" * 40_000,
    "a lone surrogate": rb'"a\ud800"',
    "a surrogate in UTF-8": b'"a\xed\xa0\x80"',
    "NaN": b"NaN",
    "past the largest float": b"1e999",
    "a number without end": b"9" * 500_000,
}
NESTED = json.loads('{"items":' * 100 + "{}" + "}" * 100)
ONES = {"type": "array", "items": {"const": 1}, "minItems": 100_000}

# The path, the body, and words of the refusal.
COSTLY = {
    "tiny arrays in an unknown field": (
        CHAT,
        lambda: with_raw(ASK | {"x": "RAW"}, repeated(b"[]", 8)),
        "brackets",
    ),
    "tiny arrays for an image": (OCR, lambda: with_raw(TEXT_IN[OCR], repeated(b"[]", 36)), "brackets"),
    "millions of wrong messages": (
        CHAT,
        lambda: with_raw(ASK | {"messages": "RAW"}, repeated(b"0", 8)),
        "brackets",
    ),
    "many wrong messages": (CHAT, lambda: ASK | {"messages": [0] * 99_000}, "messages"),
    "many wrong input items": (RESPONSES, lambda: MODEL | {"input": [{}] * 49_000}, "input"),
    "many messages": (CHAT, lambda: ASK | {"messages": ASK["messages"] * 3000}, "context"),
    "many tools": (CHAT, lambda: bad.with_tools(*[{}] * 5000), "512"),
    "one word of megabytes": (CHAT, lambda: with_raw(TEXT_IN[CHAT], b'"%s"' % (b"a" * 8_000_000)), "context"),
    "a deep schema": (CHAT, lambda: with_schema(NESTED), "deep"),
    "a wide schema": (CHAT, lambda: with_schema({"prefixItems": [{}] * 20_000}), "objects"),
    "a schema that is itself": (CHAT, lambda: with_schema({"$ref": "#"}), "schema"),
    "a schema that doubles": (CHAT, lambda: with_schema(bad.doubling("allOf")), "schema"),
    "a schema with one vast value": (CHAT, lambda: with_schema(ONES), "dictates"),
    "a PNG of a billion pixels": (OCR, lambda: bad.as_image(bad.png(31_000)), "pixels"),
    "a PNG whose comment inflates": (OCR, lambda: bad.as_image(bad.png_with_comment(2000)), "too large"),
    "a GIF of many frames": (OCR, lambda: bad.as_image(bad.animation(300)), "frames"),
    "a PDF that inflates": (OCR, lambda: bad.as_image(bad.pdf_that_inflates(b" ", 2000)), "limit"),
    "a PDF with a vast image": (OCR, lambda: bad.as_image(bad.pdf_with_image(40_000)), "pixels"),
    "six hours of MP3": (SPEECH, lambda: bad.as_audio(bad.hours_of_mp3(6)), "duration"),
}


@pytest.fixture(autouse=True)
def harmless(quintet):
    process, arrivals = Path(f"/proc/{quintet.processes()[0].pid}"), []

    def peak():
        return int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) * 1024

    def read(stream):
        with stream:
            while not over.is_set() and (line := stream.readline()):
                if b'"content"' in line:
                    arrivals.append(time.monotonic())

    with posted(quintet, CHAT, NO_END) as connection:
        over, reader = threading.Event(), threading.Thread(target=read, args=[response(connection)])
        reader.start()
        try:
            wait_until(lambda: len(arrivals) > 1)
            (process / "clear_refs").write_text("5")  # the peak starts again from the present size
            before = peak()
            yield
            refused = time.monotonic()
            wait_until(lambda: arrivals[-1] > refused)
        finally:
            over.set()
            reader.join()
    assert peak() - before < MOST_MEMORY
    assert max(later - earlier for earlier, later in pairwise(arrivals[1:])) < STALL_SECONDS


def refusal(connection):
    status, text = answer(connection)
    assert status == 400, text[:300]
    return json.loads(text)["error"]["message"]


@pytest.mark.parametrize("case", BAD_JSON)
def test_bad_json_on_every_route(quintet, case):
    for path, fields in TEXT_IN.items():
        assert "JSON" in refusal(posted(quintet, path, with_raw(fields, BAD_JSON[case])))


@pytest.mark.parametrize("case", COSTLY)
def test_a_body_that_costs_more_than_its_size(quintet, case):
    path, body, words = COSTLY[case]
    assert words in refusal(posted(quintet, path, body()))


def test_nan_in_a_form(quintet):
    form = bad.form(temperature=b"nan", file=bad.hours_of_mp3(0.001))
    assert "temperature" in refusal(posted(quintet, SPEECH, form, bad.FORM_HEADERS))


def test_a_compressed_body_is_not_inflated(quintet):
    gzip = bad.deflated(b" " * MEBIBYTE, 4000, window=31)
    assert "Content-Encoding" in refusal(posted(quintet, CHAT, gzip, {"Content-Encoding": "gzip"}))


def test_a_length_past_the_limit_is_refused_before_any_body(quintet):
    assert "bytes" in refusal(opened(quintet, head(OCR, {"Content-Length": 10**12})))


def test_a_body_longer_than_its_length_is_cut_there(quintet):
    assert answer(posted(quintet, CHAT, ASK, {"Content-Length": 20}))[0] == 400


def test_a_body_shorter_than_its_length_is_not_served(quintet):
    with posted(quintet, EMBEDDINGS, {"input": "Hello"}, {"Content-Length": 1000}) as connection:
        assert answer(posted(quintet, EMBEDDINGS, {"input": "Hello"}))[0] == 200
        connection.shutdown(socket.SHUT_WR)
        assert not connection.recv(100).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("path", [CHAT, OCR])
def test_a_chunked_body_with_no_end(quintet, path):
    connection = opened(quintet, head(path, {"Transfer-Encoding": "chunked"}))
    for _ in range(1000):
        if select.select([connection], [], [], 0)[0]:
            break
        connection.sendall(chunk(b" " * MEBIBYTE))
    assert "bytes" in refusal(connection)


def test_a_header_with_no_end(quintet):
    with pytest.raises(ConnectionError), opened(quintet, b"GET /healthz HTTP/1.1\r\nCookie: ") as connection:
        for _ in range(64):
            connection.sendall(b"a" * MEBIBYTE)
