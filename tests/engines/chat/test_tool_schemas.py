"""Schemas as agents' frameworks write them, under both ways of writing arguments."""

import json
from dataclasses import replace

import jsonschema
import pytest

from engines.chat.probe import force_reply
from engines.chat.types import ChatRequest, Message, Tool, ToolCall
from engines.errors import InvalidInput, UnusableOutput
from tests.engines.chat.tiny_models import dialect, template

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


@pytest.fixture(params=["Qwen-Qwen3-0.6B", "Qwen3.5-4B"], ids=["json", "elements"])
def call(request):
    model = dialect("qwen", template(request.param))

    def call(parameters, arguments, strict=False):
        """What comes back when the model wants to pass `arguments`; None if no call does."""
        tools = (Tool("other", "", {}), Tool("act", "", parameters, strict))
        ask = replace(ChatRequest((Message("user", "Go."),)), tools=tools)
        try:
            deltas = force_reply(model, ask, model.tool_format.write(ToolCall("", "act", arguments)))
        except UnusableOutput:
            return None
        text = "".join(piece.arguments for delta in deltas for piece in delta.calls)
        return json.loads(text) if deltas[-1].finish_reason == "tool_calls" else None

    return call


def one(schema):
    return {"type": "object", "properties": {"a": schema}, "required": ["a"]}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (STRING | {"minLength": 2, "maxLength": 4}, ["ab", "a\nbc"], ["a", "abcde"]),
        (STRING | {"pattern": r"^\d{2}/[a-z]+$"}, ["12/ab"], ["1/ab"]),
        (STRING | {"pattern": "@"}, ["a@b"], ["ab"]),
        (STRING | {"format": "uri"}, ["https://a.example/b?c=d#e"], ["not a uri"]),
        (STRING | {"format": "date"}, ["2024-02-29"], ["2023-02-29"]),
        (STRING | {"format": "path", "nullable": True, "x-order": 1, "enum": None}, ["12", "null"], []),
        (STRING | {"pattern": r"^(?=.{1,9}$)\bab"}, ["ab"], []),
        ({"type": ["string", "null"], "enum": ["x", "y", None]}, ["x", None], ["z"]),
        ({"anyOf": [STRING, INTEGER]}, ["x", 7, "1.5"], []),
        (STRING | {"pattern": r"\S"}, ["line one\nline two"], [" "]),
        (STRING | {"enum": ["a", None]}, ["a"], [None]),
        (STRING | {"enum": ["a", "bbb"], "maxLength": 1}, ["a"], ["bbb"]),
        ({"const": "fixed"}, ["fixed"], ["loose"]),
        ({"description": "anything"}, ["text", 1.5, [1, {"b": None}]], []),
        (INTEGER | {"minimum": -(2**63), "maximum": 2**63 - 1}, [-5], [1.5]),
        ({"type": "number", "maximum": 1.7976931348623157e308}, [0.25], [True]),
        ({"type": "array", "items": STRING, "uniqueItems": True}, [["a"]], [[1]]),
        (
            {"type": "object", "additionalProperties": INTEGER, "propertyNames": STRING},
            [{"k": 1}],
            [{"k": "v"}],
        ),
    ],
)
def test_an_argument_takes_what_its_schema_allows(call, schema, good, bad):
    assert [call(one(schema), {"a": value}) for value in good] == [{"a": value} for value in good]
    for value in bad:
        if (forced := call(one(schema), {"a": value})) is not None:
            jsonschema.validate(forced, one(schema), format_checker=jsonschema.FormatChecker())


@pytest.mark.parametrize(
    ("parameters", "good", "bad"),
    [
        ({}, {}, {"a": 1}),
        ({"type": "object", "properties": [], "required": None}, {}, {"a": 1}),
        ({"type": "object"}, {"any": "thing", "n": 2}, None),
        (
            {"properties": {"a": INTEGER, "b": INTEGER, "c": STRING}, "required": ["c"]},
            {"b": 1, "c": "x", "a": 2},
            {"b": 1},
        ),
        ({"properties": {"a": INTEGER, "b": STRING | {"enum": []}}}, {"a": 1}, {"b": ""}),
        (
            {"properties": {"a": INTEGER, "b": INTEGER, "m": {"oneOf": [one(STRING), INTEGER]}}},
            {"b": 1, "a": 2},
            {"a": 1, "invented": 2},
        ),
        ({"allOf": [one(INTEGER)]}, {"a": 1}, {}),
        ({"anyOf": [one(INTEGER), {"properties": {"b": STRING}, "required": ["b"]}]}, {"b": "x"}, {}),
        (
            {"$ref": "#/$defs/top", "$defs": {"top": one({"$ref": "#/$defs/n"}), "n": INTEGER}},
            {"a": 1},
            {"a": "x"},
        ),
        ({"properties": {f"k{number}": INTEGER for number in range(70)}}, {"k3": 1, "k69": 2}, {"k3": "x"}),
    ],
)
def test_a_tool_takes_what_its_schema_allows(call, parameters, good, bad):
    assert call(parameters, good) == good
    assert bad is None or call(parameters, bad) != bad


@pytest.mark.parametrize(
    ("parameters", "strict", "cause"),
    [
        (one({"type": "array", "uniqueItems": True}), True, "uniqueItems"),
        (one(STRING | {"pattern": "(?=a)b"}), True, "look-around"),
        ({"anyOf": 3}, False, "anyOf should be an array"),
        ({"required": [1]}, False, "required should be"),
        (one({"type": "thing"}), False, "thing"),
    ],
)
def test_a_refusal_names_the_tool_and_the_cause(call, parameters, strict, cause):
    with pytest.raises(InvalidInput, match=f"schema of act.*{cause}"):
        call(parameters, {}, strict)
