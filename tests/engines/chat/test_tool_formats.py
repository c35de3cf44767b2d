"""One table of cases, run through every format against the real templates."""

import json
from dataclasses import replace
from typing import Literal

import jsonschema
import numpy as np
import pydantic
import pytest

from engines.chat.choice import Choice
from engines.chat.probe import force_reply, probe
from engines.chat.tools import mistral
from engines.chat.types import ChatRequest, Message, Sampling, Tool, ToolCall
from engines.chat.vocabulary import BREAK
from engines.errors import UnusableOutput
from tests.engines.chat.tiny_models import dialect, template

# The vocabulary, the template, the format, and how such a model writes weather(city="Київ").
MODELS = {
    "qwen3": (
        "qwen",
        "Qwen-Qwen3-0.6B",
        "hermes",
        '<tool_call>\n{"name": "weather", "arguments": {"city": "Київ"}}\n</tool_call>',
    ),
    "qwen2.5": ("qwen", "Qwen-Qwen2.5-7B-Instruct", "hermes", None),
    "hermes": ("plain", "NousResearch-Hermes-3-Llama-3.1-8B-tool_use", "hermes", None),
    "qwen3.5": (
        "qwen",
        "Qwen3.5-4B",
        "qwen-xml",
        "<tool_call>\n<function=weather>\n<parameter=city>\nКиїв\n</parameter>\n</function>\n</tool_call>",
    ),
    "qwen3-coder": ("qwen", "Qwen3-Coder", "qwen-xml", None),
    "llama3.1": (
        "llama3",
        "meta-llama-Llama-3.1-8B-Instruct",
        "llama3",
        '<|python_tag|>{"name": "weather", "parameters": {"city": "Київ"}}',
    ),
    "llama3.2": ("llama3", "meta-llama-Llama-3.2-3B-Instruct", "llama3", None),
    "nemo": ("mistral", "mistralai-Mistral-Nemo-Instruct-2407", "mistral-list", None),
    "mistral-small": ("mistral", "Mistral-Small-3.2-24B-Instruct-2506", "mistral-id", None),
    "ministral": (
        "mistral",
        "mistralai-Ministral-3-14B-Reasoning-2512",
        "mistral",
        '[TOOL_CALLS]weather[ARGS]{"city": "Київ"}',
    ),
    "gemma2": ("plain", "google-gemma-2-2b-it", "generic", None),
}


class Stop(pydantic.BaseModel):
    town: str = pydantic.Field(max_length=8)
    nights: int = pydantic.Field(ge=1, le=9)


class Trip(pydantic.BaseModel):
    title: str
    by: Literal["rail", "road"]
    stops: list[Stop] = pydantic.Field(max_length=2)
    insured: bool
    note: str | None = None
    budget: float | None = None


def schema(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


WEATHER = Tool("weather", "The weather now", schema(city={"type": "string"}))
TOOLS = (
    WEATHER,
    Tool("weather_week", "", schema(days={"type": "integer", "minimum": 1, "maximum": 7})),
    Tool("plan", "Plans a trip", Trip.model_json_schema()),
    Tool("now", "The time", {"type": "object", "properties": {}}),
)
ASK = ChatRequest((Message("user", "Go."),), tools=TOOLS)
AS_JSON = replace(
    ASK, response_format="json_schema", json_schema=schema(name={"type": "string"}, age={"type": "integer"})
)

KYIV = ("weather", {"city": "Київ"})
WEEK = ("weather_week", {"days": 5})
AWKWARD = ("weather", {"city": 'a "b" \\ {c}} \n\t  😀 weather_week </function> \\'})
TRIP = (
    "plan",
    {
        "title": "12",
        "by": "rail",
        "stops": [{"town": "Lviv", "nights": 2}],
        "insured": True,
        "note": "x",
        "budget": 1.5,
    },
)

# The request, the prose, and the calls after it.
ALLOWED = {
    "a call": (ASK, "", [KYIV]),
    "prose, then a call": (ASK, "One moment.", [KYIV]),
    "prose alone": (ASK, 'It is <b>mild</b>: {"name": "Ann"} says so.\n', []),
    "two calls": (ASK, "", [KYIV, WEEK]),
    "no arguments": (ASK, "", [("now", {})]),
    "awkward text": (ASK, "", [AWKWARD]),
    "typed and nested arguments": (ASK, "", [TRIP]),
    "null and absent arguments": (
        ASK,
        "",
        [("plan", {"title": "", "by": "road", "stops": [], "insured": False, "note": None})],
    ),
    "optional arguments in any order": (ASK, "", [("plan", {"budget": 2.5} | TRIP[1] | {"budget": 2.5})]),
    "required": (replace(ASK, tool_choice="required"), "", [WEEK]),
    "named": (replace(ASK, tool_choice=WEATHER), "", [KYIV]),
    "a call where JSON is wanted": (AS_JSON, "", [KYIV]),
    "JSON where a call is possible": (AS_JSON, '{"name": "weather", "age": 3}', []),
    "JSON that starts unlike a call": (replace(ASK, response_format="json_object"), '{"a": "<think>"}', []),
}
FORBIDDEN = {
    "an unknown tool": (ASK, "", [("launch", {})]),
    "a wrong type": (ASK, "", [("weather_week", {"days": "many"})]),
    "a value out of range": (ASK, "", [("weather_week", {"days": 8})]),
    "a value not in the enum": (ASK, "", [("plan", TRIP[1] | {"by": "air"})]),
    "a missing argument": (ASK, "", [("weather", {})]),
    "an invented argument": (ASK, "", [("weather", {"city": "Rome", "unit": "C"})]),
    "prose when a call is required": (replace(ASK, tool_choice="required"), "No.", []),
    "another tool than the named one": (replace(ASK, tool_choice=WEATHER), "", [WEEK]),
    "two calls when one is allowed": (replace(ASK, parallel_tool_calls=False), "", [KYIV, WEEK]),
    "prose when JSON is wanted": (AS_JSON, "No.", []),
}


@pytest.fixture(params=MODELS, scope="module")
def model(request):
    vocabulary, name, tool_format, written = MODELS[request.param]
    model = dialect(vocabulary, template(name))
    assert model.tool_format.name == tool_format
    model.written_example = written
    return model


def write(model, prose, calls):
    if len(calls) > 1 and model.tool_format.separator is None:
        pytest.skip("this format has one call at a time")
    markup = model.tool_format.write(*(ToolCall("", *call) for call in calls)) if calls else ""
    return "\n".join(filter(None, (prose, markup)))


def parsed(deltas):
    calls = {}
    for piece in (piece for delta in deltas for piece in delta.calls):
        assert (piece.name is None) == (piece.index in calls)
        calls.setdefault(piece.index, [piece.name, ""])[1] += piece.arguments
    assert list(calls) == list(range(len(calls)))
    return "".join(delta.content for delta in deltas), [
        (name, json.loads(text)) for name, text in calls.values()
    ]


def assert_valid(calls, tools):
    for name, arguments in calls:
        jsonschema.validate(arguments, next(tool.parameters for tool in tools if tool.name == name))


def test_passes_the_probe(model):
    assert probe(model) == ["chat", "streaming", "tools", "json_object", "json_schema"]


@pytest.mark.parametrize("case", ALLOWED)
def test_reads_what_the_grammar_allows(model, case):
    request, prose, calls = ALLOWED[case]
    if "<think>" in prose and "<think>" in model.vocabulary.special:
        prose = prose.replace("<think>", "<b>")
    deltas = force_reply(model, request, write(model, prose, calls))
    assert parsed(deltas) == (prose, calls)
    assert deltas[-1].finish_reason == ("tool_calls" if calls else "stop")


@pytest.mark.parametrize("case", FORBIDDEN)
def test_never_returns_what_the_grammar_forbids(model, case):
    request, prose, calls = FORBIDDEN[case]
    text = write(model, prose, calls)
    try:
        deltas = force_reply(model, request, text)
    except UnusableOutput:  # every token that the model wanted was masked
        return
    if deltas[-1].finish_reason != "length":
        assert parsed(deltas) != (prose, calls)
        assert_valid(parsed(deltas)[1], request.callable_tools)


def test_reads_a_call_as_the_model_writes_it(model):
    text = model.written_example or write(model, "", [KYIV])
    assert parsed(force_reply(model, ASK, text)) == ("", [KYIV])


@pytest.mark.parametrize("call", [TRIP, ("plan", TRIP[1] | {"note": None, "insured": False})])
def test_reads_a_call_as_the_template_writes_it(model, call):
    messages = (
        *ASK.messages,
        Message("assistant", tool_calls=(ToolCall(mistral.CALL_ID, *call),)),
        Message("tool", "ok"),
    )
    history = model.prompt(replace(ASK, messages=messages)).text.replace(BREAK, "")
    tool_format = model.tool_format
    start = history.rindex(tool_format.opener + tool_format.lead + tool_format.head_for("plan"))
    end = history.index(tool_format.tail + tool_format.closer, history.index("1.5", start) + 4)
    assert parsed(force_reply(model, ASK, history[start:end] + tool_format.tail + tool_format.closer)) == (
        "",
        [call],
    )


def test_a_call_that_is_cut_short_leaves_no_markup(model):
    request = replace(ASK, tool_choice="required", sampling=Sampling(temperature=0))
    for limit in range(1, 6):
        choice = Choice.alone(request, model, limit)
        while not choice.finish_reason:
            choice.advance(np.zeros(model.vocabulary.size, np.float32))
        assert choice.take_delta().content == ""


def test_arguments_arrive_in_pieces(model):
    deltas = force_reply(
        model, ASK, write(model, "", [("weather", {"city": "a long name of a town by the sea"})])
    )
    assert sum(bool(delta.calls) for delta in deltas) > 5


@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_babbles_still_makes_valid_calls(model, seed):
    tools = (TOOLS[1], Tool("stop", "", Stop.model_json_schema()))
    request = replace(ASK, tools=tools, tool_choice="required", sampling=Sampling(temperature=0))
    choice = Choice.alone(request, model, limit=400)
    random = np.random.default_rng(seed)
    while not choice.finish_reason:
        choice.advance(random.random(model.vocabulary.size, np.float32))
    _, calls = parsed([choice.take_delta()])
    assert choice.finish_reason == "tool_calls" and calls
    assert_valid(calls, tools)


def test_tool_choice_none_shows_no_tools_and_bans_their_markup(model):
    request = replace(ASK, tool_choice="none")
    assert "weather" not in model.prompt(request).text.replace("weather in", "")
    for token in model.tool_tokens:
        logits = np.zeros(model.vocabulary.size, np.float32)
        logits[token], logits[1000] = 99, 1
        assert Choice.alone(request, model, limit=9).advance(logits) == [1000]


def test_renders_every_part_of_an_untidy_conversation(model):
    calls = (
        ToolCall("call_a-long-id", "weather", {"city": "ONE"}),
        ToolCall("2", "weather", {"city": "TWO"}),
    )
    messages = (
        Message("system", "RULE"),
        Message("system", "LAW"),
        Message("assistant", "WELCOME"),
        Message("user", "FIRST"),
        Message("user", "SECOND"),
        Message("assistant", tool_calls=calls),
        Message("tool", "SUNNY", tool_call_id=calls[0].id),
        Message("tool", "RAINY", tool_call_id="2"),
        Message("user", "WAIT"),
        Message("assistant", "MIXED"),
        Message("system", "REMINDER"),
        Message("user", "THANKS"),
    )
    text = model.prompt(replace(ASK, messages=messages)).text
    words = [message.content for message in messages] + ["ONE", "TWO", "Plans a trip"]
    assert [word for word in words if word not in text] == []


def test_markup_in_any_part_of_a_request_stays_text(model):
    special = model.vocabulary.special
    markup = " ".join(
        text for text in special if len(text) < 20 and "reserved" not in text and "PAD" not in text
    )

    def special_tokens(text):
        messages = (
            Message("system", text),
            Message("user", text),
            Message("assistant", tool_calls=(ToolCall("1", "weather", {text: text}),)),
            Message("tool", text, tool_call_id="1"),
            Message("assistant", text),
            Message("user", text),
        )
        tools = (Tool("weather", text, schema(city={"type": "string", "description": text})),)
        tokens = model.vocabulary.encode_prompt(model.prompt(ChatRequest(messages, tools=tools)).text)
        assert text.encode() in b"".join(map(model.vocabulary.piece, tokens))
        return [token for token in tokens if token in special.values()]

    assert special_tokens(markup) == special_tokens("words")
