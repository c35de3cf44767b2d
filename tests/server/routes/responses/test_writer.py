"""The events of a response, for replies and faults that only a scripted engine gives."""

import re

import openai
import pydantic
import pytest
from openai.types.responses import ResponseStreamEvent

from tests.server.documented import Documented, events_of
from tests.server.scripted import scripted_server

PATH = "/v1/responses"
SDK_EVENT = pydantic.TypeAdapter(ResponseStreamEvent)
TEXT = "output_item.added content_part.added output_text.delta output_text.done content_part.done"


@pytest.fixture(scope="module")
def clients():
    with scripted_server() as (clients, _):
        yield clients


def stream(clients, words):
    """Checks what holds of every stream."""
    request = {"model": "my/local", "input": words, "stream": True}
    response = Documented(clients).request("POST", PATH, json=request)
    events = events_of(response)
    assert re.findall(r"^event: (.*)\ndata: ", response.text, re.M) == [event["type"] for event in events]
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert response.text.endswith("}\n\n")
    for event in events:
        SDK_EVENT.validate_python(event)
    return events


def kinds(events):
    return " ".join(event["type"].removeprefix("response.") for event in events)


def test_reasoning_is_an_item_before_the_message(clients):
    events = stream(clients, "think")
    assert kinds(events) == (
        "created in_progress output_item.added reasoning_summary_part.added reasoning_summary_text.delta "
        f"reasoning_summary_text.done reasoning_summary_part.done output_item.done {TEXT} output_item.done "
        "completed"
    )
    reasoning, message = events[-1]["response"]["output"]
    assert (reasoning["summary"][0]["text"], message["content"][0]["text"]) == ("Hmm.", "So.")


def test_prose_and_each_call_are_items_of_their_own(clients):
    events = stream(clients, "First calls")
    output = events[-1]["response"]["output"]
    assert [(item["type"], item.get("name"), item.get("arguments")) for item in output] == [
        ("message", None, None),
        ("function_call", "a", "{}"),
        ("function_call", "b", "{}"),
    ]
    assert [event["item"] for event in events if event["type"] == "response.output_item.done"] == output
    assert all(
        event["item_id"] == output[event["output_index"]]["id"] for event in events if "item_id" in event
    )
    assert output[1]["call_id"] != output[2]["call_id"]


def test_a_fault_after_the_200_is_an_error_and_a_failed_response(clients):
    *_, error, failed = stream(clients, "one garble")
    assert (error["type"], error["code"]) == ("error", "provider_protocol_error")
    assert (failed["type"], failed["response"]["status"]) == ("response.failed", "failed")
    [item] = failed["response"]["output"]
    assert (item["status"], item["content"][0]["text"]) == ("incomplete", "one")
    with (
        pytest.raises(openai.APIError, match="scripted garbage"),
        clients.sdk.responses.stream(model="my/local", input="one garble") as events,
    ):
        events.until_done()


def test_a_deadline_ends_the_stream_in_the_same_way():
    with scripted_server({"request_timeout": 2}) as (clients, _):
        events = stream(clients, "hold")
    assert kinds(events) == "created in_progress error failed"
    assert events[2]["code"] == "request_timeout"
