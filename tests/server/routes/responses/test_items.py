"""What the engine is asked, given a body's items."""

from contextlib import closing

import pytest

from engines.chat.types import Message, ToolCall
from engines.errors import InvalidInput
from server.keys import Keys
from server.routes.responses.recent import Shelf
from server.routes.responses.request import ResponsesBody
from server.wire import validate
from tests.server.scripted import scripted_server
from tests.support import KEY, Clients, add_key

PATH = "/v1/responses"


def typed(items, shelf=None, **fields):
    return validate({"model": "m", "input": items, **fields}, ResponsesBody).typed("owner", shelf or Shelf())


def reference(identifier):
    return {"type": "item_reference", "id": identifier}


def test_the_assistants_items_make_one_turn():
    shelf = Shelf()
    shelf.keep("msg_1", b'{"type": "message", "role": "assistant", "content": "Let me see."}')
    items = [
        {"role": "developer", "content": "Be brief."},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Where?"}]},
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hmm."}]},
        reference("msg_1"),
        {"type": "function_call", "call_id": "1", "name": "a", "arguments": '{"x": 1}'},
        {"type": "function_call", "call_id": "2", "name": "b", "arguments": ""},
        {"type": "function_call_output", "call_id": "1", "output": "Here"},
        {"type": "function_call_output", "call_id": "2", "output": [{"type": "input_text", "text": "There"}]},
    ]
    assert typed(items, shelf, instructions="Help.").messages == (
        Message("system", "Help."),
        Message("system", "Be brief."),
        Message("user", "Where?"),
        Message("assistant", "Let me see.", "Hmm.", (ToolCall("1", "a", {"x": 1}), ToolCall("2", "b", {}))),
        Message("tool", "Here", tool_call_id="1"),
        Message("tool", "There", tool_call_id="2"),
    )
    with pytest.raises(InvalidInput, match=r"input\[8\]: refers to the same item"):
        typed([*items, {"id": "msg_1"}], shelf)


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        ({}, False),
        ({"effort": "low"}, True),
        ({"summary": "auto"}, True),
        ({"effort": "none", "summary": "auto"}, False),
    ],
)
def test_reasoning_is_off_unless_asked_for(options, reasons):
    assert typed("Why?", reasoning=options).reasoning == reasons


def test_a_full_shelf_drops_what_has_gone_unused_longest():
    shelf, long = Shelf(25_000), bytes(10_000)
    shelf.keep("a", long)
    shelf.keep("b", long)
    shelf.find("a")
    shelf.keep("c", long)
    assert [shelf.find(name) for name in "abc"] == [long, None, long]


def test_only_its_own_key_can_refer_to_an_item_and_only_if_it_was_kept(tmp_path):
    def referring_to(response):
        return {"model": "my/local", "input": [reference(response.output[0].id)]}

    other_key = add_key(tmp_path, "other")
    with (
        scripted_server(keys=Keys(KEY, tmp_path)) as (owner, _),
        closing(Clients(owner.url, other_key)) as other,
    ):
        kept = owner.sdk.responses.create(model="my/local", input="secret")
        assert owner.sdk.responses.create(**referring_to(kept)).output_text == "secret"
        assert "store: false" in other.refusal(PATH, json=referring_to(kept))
        unkept = owner.sdk.responses.create(model="my/local", input="secret", store=False)
        assert unkept.output[0].id in owner.refusal(PATH, json=referring_to(unkept))
