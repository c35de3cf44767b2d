"""No content, file name or key reaches the log or /metrics, even under --verbose."""

import logging

from scripts.benchmark.server import KEY as OWNER_KEY
from scripts.quality.ocr_pages import encode, render
from server.keys import Keys
from tests.engines.speech.voices import mp3, spoken
from tests.robustness import bad_input as bad
from tests.robustness.bad_input import ASK, CHAT, FORM_HEADERS, OCR, SPEECH
from tests.robustness.wire import answer, head, opened, posted
from tests.server.scripted import ScriptedEngine, say, scripted_server, worker
from tests.support import KEY, OFF_SPEC, add_key, wait_until

SECRET = "London"  # a word that every model can read, hear and say
SENTENCE = f"Good morning, my name is David and I live in {SECRET}."
TELL = ASK | {"messages": [{"role": "user", "content": f"Repeat this: {SENTENCE}"}], "user": SECRET}
SAY_IT = TELL | {"max_tokens": 20, "response_format": bad.with_schema({"const": SECRET})["response_format"]}


def successes():
    yield CHAT, SAY_IT
    yield CHAT, SAY_IT | {"stream": True}
    yield "/v1/responses", {"model": "my/local", "input": SENTENCE, "max_output_tokens": 16}
    yield "/v1/completions", {"model": "my/local", "prompt": SENTENCE, "max_tokens": 1}
    yield f"/v1/embeddings?note={SECRET}", {"input": SENTENCE, "model": SECRET}, {"X-Request-Id": SECRET}
    yield "/v1/translations", {"input": SENTENCE, "target_language": "de"}
    yield OCR, bad.as_image(encode(render([SENTENCE])))
    yield SPEECH, bad.form(mp3(spoken(SENTENCE)), f"{SECRET}.mp3", prompt=SECRET.encode()), FORM_HEADERS


def refusals():
    """Bad input for each parser that a request meets, ours or a library's."""
    secret = SECRET.encode()
    yield f"/v1/{SECRET}/{OWNER_KEY}", {}
    yield f"/v1/models/{SECRET}", {}
    yield CHAT, b'{"a": ' + secret
    yield CHAT, TELL | {"model": SECRET}
    yield CHAT, TELL | {"temperature": SECRET}
    yield CHAT, TELL | {"messages": [{"role": "user", "content": [{"type": SECRET}]}]}
    yield CHAT, TELL | {"messages": TELL["messages"] * 1000}
    yield CHAT, bad.with_schema({"type": "string", "pattern": f"({SECRET}"})
    yield CHAT, bad.with_schema({"$ref": f"#/{SECRET}"})
    yield CHAT, bad.with_schema({"type": "string", "minLength": 9, "const": SECRET})
    yield "/v1/translations", {"input": SENTENCE, "target_language": f"xx-{SECRET}"}
    yield "/v1/translations", {"input": SENTENCE, SECRET: SECRET}
    yield OCR, bad.as_image(secret)
    yield OCR, bad.as_image(b"%PDF-1.4\n" + secret)
    yield OCR, bad.as_image(bad.png(8, tEXt=b"Title\0" + secret)[:-30])
    yield SPEECH, bad.form(b"#EXTM3U\n" + secret, f"{SECRET}.m3u"), FORM_HEADERS
    yield SPEECH, bad.form(b"ID3" + secret * 50, language=secret), FORM_HEADERS
    yield SPEECH, b"--edge\r\n" + secret + b" \r\n", FORM_HEADERS
    yield SPEECH, secret, {"Content-Type": f"multipart/form-data; boundary={SECRET}"}


def assert_discreet(*records, keys=()):
    for record in records:
        assert not [
            word for word in (SECRET, "David", KEY, OWNER_KEY, *keys) if word.lower() in record.lower()
        ]


def test_a_real_server_records_requests_and_nothing_of_them(quintet):
    key = quintet.add_key("discreet", 1)
    answers = [answer(posted(quintet, *request)) for request in successes()]
    assert {status for status, _ in answers} == {200}
    assert sum(SECRET in text for _, text in answers) >= 4
    assert {answer(posted(quintet, *request))[0] for request in refusals()} == {400, 404, 405}
    assert answer(posted(quintet, CHAT, TELL, key=SECRET))[0] == 401
    assert answer(opened(quintet, f"{SECRET} {OWNER_KEY}\r\n\r\n".encode()))[0] == 400
    assert answer(opened(quintet, head(CHAT, {"Content-Length": SECRET})))[0] == 400
    with posted(quintet, CHAT, TELL, {"Content-Length": 9999}, key):  # holds the key's one place, then leaves
        wait_until(lambda: answer(posted(quintet, CHAT, SECRET, key=key))[0] == 429)

    wait_until(lambda: "key=discreet route=/v1/chat/completions status=499" in quintet.log())
    metrics = quintet.ask("/metrics")
    assert 'code="client_concurrency_exceeded"' in metrics
    assert_discreet(quintet.log(), metrics, keys=[key])


class Indiscreet(ScriptedEngine):
    """Quotes its input when it fails, as libraries do."""

    def step(self, jobs):
        if fault := {"raise": ValueError, "exit": SystemExit}.get(jobs[0].work[0]):
            raise fault(*jobs[0].work)
        super().step(jobs)


def hosted(slots, queue):
    engine = Indiscreet()
    return worker(lambda: engine, slots=slots, queue=queue), engine


def test_nor_do_the_errors_that_only_a_scripted_engine_can_bring_about(caplog, tmp_path):
    keys = [add_key(tmp_path, "listed", models=["my/other"]), add_key(tmp_path, "shielded", unshielded=False)]
    options = {"slots": 1, "queue": 0, "host": hosted, "keys": Keys(KEY, tmp_path)}
    with (
        caplog.at_level(logging.DEBUG, "server"),
        caplog.at_level(logging.DEBUG, "engines"),
        scripted_server({"request_timeout": 2}, **options) as (clients, _),
    ):

        def ask(word, key=KEY, **fields):
            headers = {"Authorization": f"Bearer {key}"}
            return clients.http.post(CHAT, json=say(f"{word} {SECRET}", **fields), headers=headers)

        assert [ask("hello", key).status_code for key in keys] == [403, 403]
        assert SECRET in ask("raise").text and SECRET in ask("raise", stream=True).text
        ask("garble")
        with clients.http.stream(
            "POST", CHAT, json=say(f"hold {SECRET}", stream=True), extensions=OFF_SPEC
        ) as held:
            ask("hello")
            held.read()
        ask("exit")
        wait_until(lambda: "provider_unavailable" in caplog.text)
        metrics = clients.http.get("/metrics").text
    codes = {"model_not_allowed", "unshielded_access_required", "model_busy", "request_timeout"}
    codes |= {"provider_request_failed", "provider_protocol_error", "provider_unavailable"}
    assert [code for code in codes if code not in caplog.text or code not in metrics] == []
    assert_discreet(caplog.text, metrics, keys=keys)
