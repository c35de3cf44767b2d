"""The line that each request leaves in the log, and /metrics."""

import logging
from contextlib import closing

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.server.scripted import say, scripted_server
from tests.support import config_with, serving, wait_until

CHAT = "/v1/chat/completions"


def scrape(clients):
    families = text_string_to_metric_families(clients.http.get("/metrics").text)
    return {
        (sample.name.removeprefix("quintet_"), *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }


def test_each_request_has_one_line_with_its_id_and_its_end(caplog):
    with caplog.at_level(logging.INFO, "server"), scripted_server() as (clients, engine):
        responses = [
            clients.http.post(CHAT, json=say("hi")),
            clients.http.post(CHAT, json=say("fine raise", stream=True)),
            httpx.get(f"{clients.url}/v1/models/SECRET?key=SECRET"),
            clients.http.get("/SECRET%0Aforged"),
        ]
        with closing(clients.send_unread(CHAT, say("hold"))):
            wait_until(lambda: ["hold"] in engine.batches)
    lines = [record.message for record in caplog.records if record.name == "server.journal"]
    entries = [dict(field.split("=") for field in line.split()) for line in lines]
    assert [entry["id"] for entry in entries[:4]] == [each.headers["X-Request-Id"] for each in responses]
    assert [(entry["key"], entry["route"], entry["status"], entry["code"]) for entry in entries] == [
        ("owner", CHAT, "200", "-"),
        ("owner", CHAT, "200", "provider_request_failed"),
        ("-", "/v1/models/{model}", "401", "invalid_api_key"),
        ("owner", "other", "404", "invalid_request_error"),
        ("owner", CHAT, "499", "client_left"),
    ]


def test_metrics_need_a_key_and_count_what_a_real_model_did():
    line = "the quick brown fox jumps over the lazy dog, "
    ask = say(f"Repeat this: {line * 6}", temperature=0, max_tokens=60)
    with serving(config_with(chat={})) as clients:
        assert httpx.get(f"{clients.url}/metrics").status_code == 401
        usages = [clients.sdk.chat.completions.create(**ask).usage for _ in range(2)]
        clients.refusal(CHAT, 404, "model_not_found", json=say("hi", model="gpt"))
        metrics = scrape(clients)
    model, service = "my/local", "chat my/local"
    assert metrics["requests_total", CHAT, "200"] == metrics["first_token_seconds_count", model] == 2
    assert metrics["errors_total", CHAT, "model_not_found"] == 1
    assert metrics["prompt_tokens_total", model] == sum(usage.prompt_tokens for usage in usages)
    assert metrics["completion_tokens_total", model] == sum(usage.completion_tokens for usage in usages)
    assert metrics["cached_tokens_total", model] == usages[1].prompt_tokens_details.cached_tokens > 0
    assert 0 < metrics["accepted_tokens_total", model] <= metrics["drafted_tokens_total", model]
    assert 0 < metrics["first_token_seconds_sum", model] < metrics["request_seconds_sum", CHAT]
    assert metrics["queue_wait_seconds_bucket", "+Inf", service] == 2
    assert (metrics["capacity", service], metrics["inflight", service], metrics["copies", "ocr"]) == (4, 0, 0)
