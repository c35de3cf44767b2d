"""Properties of the parsers that read what a model or a caller wrote."""

import json
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engines.chat.probe import force_reply
from engines.chat.reply import ReplyParser
from engines.chat.types import ChatRequest, Message, Tool, ToolCall
from engines.errors import InvalidInput
from engines.speech.languages import NAMES, whisper_language
from engines.translation.sentences import split_sentences
from tests.engines.chat.test_tool_formats import MODELS, parsed, schema
from tests.engines.chat.tiny_models import dialect, template

seeded = settings(derandomize=True, deadline=None, max_examples=60)

NOTE = Tool("note", "", schema(text={"type": "string"}, data={"type": "array"}))
ASK = ChatRequest((Message("user", "Go."),))
ONE_OF_EACH_FORMAT = {
    tool_format: (vocabulary, name) for vocabulary, name, tool_format, _ in reversed(MODELS.values())
}
AWKWARD = st.text('aї😀 \n"\\{}[]<>/,:', max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | AWKWARD,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(AWKWARD, inner, max_size=2),
    max_leaves=4,
)
ARGUMENTS = st.fixed_dictionaries({"text": AWKWARD, "data": st.lists(VALUES, max_size=2)})


@pytest.fixture(params=ONE_OF_EACH_FORMAT, scope="module")
def model(request):
    vocabulary, name = ONE_OF_EACH_FORMAT[request.param]
    return dialect(vocabulary, template(name))


def read(model, request, pieces):
    parser = ReplyParser(request, model.prompt(request), model)
    for piece in pieces:
        parser.feed(piece)
    parser.end()
    return parser.reasoning.take(), parser.content.take(), parser.take_calls()


@seeded
@given(ARGUMENTS)
def test_a_call_reads_back_as_it_was_written(model, arguments):
    reply = model.as_parsed(model.tool_format.write(ToolCall("", NOTE.name, arguments)))
    _, content, [call] = read(model, replace(ASK, tools=(NOTE,)), reply)
    assert (content, call.name, json.loads(call.arguments)) == ("", NOTE.name, arguments)


@seeded
@given(st.data())
def test_any_reply_reads_the_same_whole_and_letter_by_letter(model, data):
    call = model.tool_format.write(ToolCall("", NOTE.name, {"text": "a", "data": [1]}))
    scraps = st.sampled_from([call, *call.split(), *(model.reasoning_tags or ()), "STOP", "ST"]) | AWKWARD
    reply = model.as_parsed("".join(data.draw(st.lists(scraps, max_size=8))))
    request = replace(ASK, tools=(NOTE,), stop=("STOP",), reasoning=data.draw(st.booleans()))
    assert read(model, request, reply) == read(model, request, [reply])


@pytest.fixture(scope="module")
def plain_model():
    vocabulary, name = ONE_OF_EACH_FORMAT["generic"]
    return dialect(vocabulary, template(name))


@seeded
@given(st.text("abї😀 ", max_size=12), st.lists(st.text("abї😀 ", min_size=1, max_size=3), max_size=3))
def test_a_reply_ends_where_its_first_stop_string_is_complete(plain_model, text, stops):
    text = f"a{text}"
    ends = [(text.index(stop) + len(stop), text.index(stop)) for stop in stops if stop in text]
    expected = text[: min(ends)[1]] if ends else text
    assert parsed(force_reply(plain_model, replace(ASK, stop=tuple(stops)), text)) == (expected, [])


@settings(seeded, max_examples=300)
@given(st.text(max_size=60), st.sampled_from(["en", "uk", "de", "zh", "th", "my", "ar", "hy", "el"]))
def test_splitting_any_unicode_loses_nothing_and_leaves_no_empty_sentence(text, language):
    sentences = list(split_sentences(text, language))
    assert "".join(sentences) == text and all(sentences)


@settings(seeded, max_examples=300)
@given(
    st.text(max_size=12) | st.from_regex(r"(en|zh|i|x|sgn|und)([-_][a-zA-Z0-9]{0,9}){0,4}", fullmatch=True)
)
def test_any_text_is_a_spoken_language_or_is_refused(tag):
    with suppress(InvalidInput):
        assert whisper_language(tag, list(NAMES)) in NAMES
