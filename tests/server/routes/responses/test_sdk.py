"""/v1/responses through OpenAI's SDK, on the small model."""

import json

import openai
import pydantic
import pytest
from openai.types.responses import Response

from tests.support import config_with, serving

PATH = "/v1/responses"
FRANCE = "What is the capital of France?"
WEATHER = {
    "name": "get_weather",
    "description": "Current weather in a city",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}
TOOLS = [{"type": "function", **WEATHER}, {"type": "function", "name": "get_time"}]


class Person(pydantic.BaseModel):
    name: str
    age: int


@pytest.fixture(scope="module")
def clients():
    with serving(config_with(chat={"context": 1024})) as clients:
        yield clients


def body(items=FRANCE, **fields):
    return {"model": "my/local", "input": items, "temperature": 0, "max_output_tokens": 60} | fields


def is_the_prompt_of(clients, usage, messages):
    """Whether chat, given `messages`, finds all of its prompt in the cache but the last token."""
    chat = clients.sdk.chat.completions.create(model="my/local", messages=messages, max_tokens=1)
    return (
        usage.input_tokens == chat.usage.prompt_tokens <= chat.usage.prompt_tokens_details.cached_tokens + 1
    )


def test_create_gives_a_response_that_fits_the_sdks_own_type(clients):
    request = body(instructions="Be brief.", metadata={"a": "b"}, extra_body={"stop": "."})
    raw = clients.sdk.responses.with_raw_response.create(**request)
    response = Response.model_validate_json(raw.text)
    assert "Paris" in response.output_text
    assert raw.headers["X-Ompera-Model"] == response.model == "my/local"
    assert (response.status, response.instructions, response.metadata) == (
        "completed",
        "Be brief.",
        {"a": "b"},
    )
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": FRANCE}]
    assert is_the_prompt_of(clients, response.usage, messages)


def test_stream_gives_deltas_and_the_same_final_response(clients):
    with clients.sdk.responses.stream(**body(extra_body={"stop": "."})) as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        final = stream.get_final_response()
    assert "Paris" in final.output_text == "".join(deltas)
    assert 1 < len(deltas) <= final.usage.output_tokens


def test_parse_gives_an_object_whole_and_streamed(clients):
    request = body("Anna is 31.", text_format=Person)
    assert clients.sdk.responses.parse(**request).output_parsed == Person(name="Anna", age=31)
    with clients.sdk.responses.stream(**request) as stream:
        assert stream.get_final_response().output_parsed == Person(name="Anna", age=31)


def test_the_token_limit_leaves_it_incomplete(clients):
    *_, last = clients.sdk.responses.create(**body(max_output_tokens=2, stream=True))
    assert last.type == "response.incomplete"
    for response in (last.response, clients.sdk.responses.create(**body(max_output_tokens=2))):
        assert response.status == response.output[0].status == "incomplete"
        assert (response.incomplete_details.reason, response.usage.output_tokens) == ("max_output_tokens", 2)


def test_a_tool_call_goes_round_with_the_sdks_own_objects(clients):
    question = {"role": "user", "content": "What's the weather in Lisbon?"}
    choice = {"type": "function", "name": "get_weather"}
    first = clients.sdk.responses.create(**body([question], tools=TOOLS[:1], tool_choice=choice))
    [call] = Response.model_validate(first.to_dict()).output
    assert (call.name, json.loads(call.arguments)) == ("get_weather", {"city": "Lisbon"})

    result = {"type": "function_call_output", "call_id": call.call_id, "output": "21 degrees"}
    for sent in (call, call.model_dump(), {"type": "item_reference", "id": call.id}):
        second = clients.sdk.responses.create(
            **body([question, sent, result], tools=TOOLS[:1], tool_choice="none", max_output_tokens=6)
        )
        assert second.output_text and [item.type for item in second.output] == ["message"]
    chat_call = {"id": call.call_id, "function": {"name": call.name, "arguments": call.arguments}}
    messages = [
        question,
        {"role": "assistant", "tool_calls": [chat_call]},
        {"role": "tool", "tool_call_id": call.call_id, "content": "21 degrees"},
    ]
    assert is_the_prompt_of(clients, second.usage, messages)


def test_a_streamed_call_is_parsed_into_its_model(clients):
    tools = [openai.pydantic_function_tool(Person)]
    request = body("Anna is 31.", tools=tools, tool_choice="required", parallel_tool_calls=False)
    with clients.sdk.responses.stream(**request) as stream:
        pieces = [event.delta for event in stream if event.type == "response.function_call_arguments.delta"]
        [call] = stream.get_final_response().output
    assert call.parsed_arguments == Person.model_validate_json("".join(pieces))


def test_allowed_tools_narrow_the_choice(clients):
    choice = {"type": "allowed_tools", "mode": "required", "tools": TOOLS[1:]}
    request = body("Weather in Rome?", tools=TOOLS, tool_choice=choice, parallel_tool_calls=False)
    [call] = clients.sdk.responses.create(**request).output
    assert (call.name, call.arguments) == ("get_time", "{}")


def test_logprobs_spell_the_text(clients):
    request = body(max_output_tokens=4, include=["message.output_text.logprobs"], top_logprobs=2)
    [part] = clients.sdk.responses.create(**request).output[0].content
    assert "".join(entry.token for entry in part.logprobs) == part.text
    assert [len(entry.top_logprobs) for entry in part.logprobs] == [2] * 4


@pytest.mark.parametrize(
    ("fields", "opening"),
    [
        ({"previous_response_id": "resp_1"}, "previous_response_id: is not served"),
        ({"conversation": {"id": "conv_1"}}, "conversation: is not served"),
        ({"prompt": {"id": "pmpt_1"}}, "prompt: is not served"),
        ({"background": True}, "background: is not served"),
        ({"tools": [TOOLS[0], {"type": "web_search"}]}, "tools[1]: web_search tools are not served"),
        ({"tools": [{"type": "custom", "name": "patch"}]}, "tools[0]: custom tools are not served"),
        ({"tools": TOOLS, "tool_choice": {"type": "file_search"}}, "tool_choice"),
        ({"tools": TOOLS, "top_logprobs": 1}, "top_logprobs"),
        ({"input": None}, "input: Field required"),
        ({"input": []}, "input: should have"),
        ({"input": ["text"]}, "input[0]: should be an item"),
        ({"input": [{"type": ["message"]}]}, "input[0]: should be an item"),
        ({"input": [{"type": "web_search_call", "id": "ws_1"}]}, "input[0]: should be an item"),
        (
            {"input": [{"type": "function_call_output", "output": ""}]},
            "input[0].function_call_output.call_id",
        ),
        ({"input": "word " * 2000, "stream": True}, "input: the prompt is 2,0"),
        ({"text": {"format": {"type": "json_schema"}}}, "text.format.schema: Field required"),
        (
            {"text": {"format": {"type": "json_schema", "schema": {"not": {"type": "null"}}}}},
            "text.format: the",
        ),
        ({"reasoning": {"effort": "lots"}}, "reasoning.effort"),
        ({"max_output_tokens": 0}, "max_output_tokens"),
    ],
)
def test_what_is_not_served_is_refused_by_name(clients, fields, opening):
    assert clients.refusal(PATH, json=body(**fields)).startswith(opening)


def test_an_image_needs_a_capability_that_the_model_lacks(clients):
    image = [{"role": "user", "content": [{"type": "input_image", "image_url": "data:,"}]}]
    message = clients.refusal(PATH, code="unsupported_model_capability", json=body(image))
    assert message.startswith("input: ") and "input_image" in message
