"""Chat through HTTP, on the small model."""

import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pydantic
import pytest

from tests.support import config_with, serving, wait_until

PATH = "/v1/chat/completions"
STORY = "Tell me a long story about a lighthouse keeper."
END_OF_TURN = "2"  # the small model's <|im_end|>
ENDLESS = {"logit_bias": {END_OF_TURN: -100}}
WEATHER = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Current weather in a city",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
}
CLOCK = {"type": "function", "function": {"name": "get_time"}}


@pytest.fixture(scope="module")
def clients():
    with serving(config_with(chat={"context": 2048})) as clients:
        yield clients


def body(prompt="What is the capital of France?", **fields):
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return {"model": "my/local", "messages": messages, "temperature": 0, "max_tokens": 24} | fields


def complete(clients, *prompt, **fields):
    response = clients.http.post(PATH, json=body(*prompt, **fields))
    assert response.status_code == 200, response.text
    assert response.headers["X-Ompera-Model"] == response.json()["model"] == "my/local"
    return response.json()


def text(clients, *prompt, **fields):
    return complete(clients, *prompt, **fields)["choices"][0]["message"]["content"]


def chunks(clients, *prompt, **fields):
    response = clients.http.post(PATH, json=body(*prompt, stream=True, **fields))
    assert response.headers["X-Ompera-Model"] == "my/local"
    *events, done = [
        line.removeprefix("data: ") for line in response.text.split("\n\n") if line.startswith("data")
    ]
    assert done == "[DONE]"
    return [json.loads(event) for event in events]


def joined(chunks, index=0):
    choices = [choice for chunk in chunks for choice in chunk["choices"] if choice["index"] == index]
    return "".join(choice["delta"].get("content", "") for choice in choices)


def model_entry(clients):
    return clients.http.get("/v1/models").json()["data"][0]


def test_the_sdk_gets_an_answer_whole_and_streamed(clients):
    assert [model.id for model in clients.sdk.models.list()] == ["my/local"]
    assert "Paris" in clients.sdk.chat.completions.create(**body()).choices[0].message.content
    with clients.sdk.chat.completions.stream(**body(stop=".")) as stream:
        assert "Paris" in stream.get_final_completion().choices[0].message.content


def test_lists_the_capabilities_that_the_model_passed(clients):
    assert model_entry(clients)["capabilities"] == [
        "chat",
        "streaming",
        "tools",
        "json_object",
        "json_schema",
    ]


def test_a_stream_has_one_id_one_finish_and_usage_on_request(clients):
    *stream, last = chunks(clients, STORY, stream_options={"include_usage": True})
    assert len({chunk["id"] for chunk in (*stream, last)}) == 1
    assert [chunk["choices"][0]["finish_reason"] for chunk in stream] == [None] * (len(stream) - 1) + [
        "length"
    ]
    assert last["choices"] == [] and last["usage"]["completion_tokens"] == 24


@pytest.mark.parametrize("prompt", ["Repeat exactly: 🙂🙂 ґанок 日本語", STORY])
def test_joined_deltas_equal_the_whole_text(clients, prompt):
    whole = text(clients, prompt, seed=1)
    assert joined(chunks(clients, prompt, seed=1)) == whole
    assert "\ufffd" not in whole


def test_characters_that_span_tokens_arrive_whole(clients):
    only = {"type": "json_schema", "json_schema": {"schema": {"const": "ґ🙂語"}}}
    assert json.loads(joined(chunks(clients, response_format=only, logprobs=True))) == "ґ🙂語"


def test_no_part_of_a_stop_string_leaks(clients):
    full = text(clients, STORY, seed=1)
    stop = full[22:37]
    reply = complete(clients, STORY, seed=1, stop=stop)["choices"][0]
    assert (reply["message"]["content"], reply["finish_reason"]) == (full[:22], "stop")
    assert joined(chunks(clients, STORY, seed=1, stop=["unseen", stop])) == full[:22]
    assert text(clients, STORY, seed=1, stop=full[-4:] + "unseen") == full


@pytest.mark.parametrize("field", ["max_tokens", "max_completion_tokens"])
def test_stops_at_the_token_limit(clients, field):
    reply = complete(clients, STORY, **{"max_tokens": None, field: 5})
    assert (reply["choices"][0]["finish_reason"], reply["usage"]["completion_tokens"]) == ("length", 5)


@pytest.mark.parametrize("seed", [0, -7, 2**63 - 1])
def test_a_seed_gives_the_same_reply_whatever_ran_before(clients, seed):
    request = {"temperature": 1.2, "seed": seed, "logprobs": True}
    long_prompt = "The tide came in and the boats rose with it. " * 30 + STORY
    first = complete(clients, long_prompt, **request)
    complete(clients, "Something else.")
    again = complete(clients, long_prompt, **request)
    assert again["choices"] == first["choices"]
    assert again["usage"]["prompt_tokens_details"]["cached_tokens"] >= 320


def test_without_a_seed_replies_differ(clients):
    assert len({text(clients, STORY, temperature=1.5) for _ in range(3)}) == 3


def test_choices_differ_and_share_one_prompt(clients):
    reply = complete(clients, STORY, n=6, temperature=1.5, seed=3, max_tokens=10, **ENDLESS)
    assert [choice["index"] for choice in reply["choices"]] == list(range(6))
    assert len({choice["message"]["content"] for choice in reply["choices"]}) == 6
    assert reply["usage"]["total_tokens"] == reply["usage"]["prompt_tokens"] + 60
    stream = chunks(clients, STORY, n=6, temperature=1.5, seed=3, max_tokens=10, **ENDLESS)
    assert [joined(stream, index) for index in range(6)] == [
        choice["message"]["content"] for choice in reply["choices"]
    ]


def test_logprobs_cover_every_token(clients):
    reply = complete(clients, logprobs=True, top_logprobs=3)
    entries = reply["choices"][0]["logprobs"]["content"]
    assert len(entries) == reply["usage"]["completion_tokens"]
    assert (
        b"".join(bytes(entry["bytes"]) for entry in entries).decode()
        == reply["choices"][0]["message"]["content"]
    )
    for entry in entries:
        best, second, third = (alternative["logprob"] for alternative in entry["top_logprobs"])
        assert 0 >= entry["logprob"] == best >= second >= third


def test_the_next_turn_reuses_the_conversation(clients):
    messages = [{"role": "user", "content": "Name a colour of the sea."}]
    first = complete(clients, messages)
    messages += [first["choices"][0]["message"], {"role": "user", "content": "Another?"}]
    cached = complete(clients, messages)["usage"]["prompt_tokens_details"]["cached_tokens"]
    assert cached >= first["usage"]["total_tokens"] - 1


def test_content_parts_and_the_developer_role_are_the_same_prompt(clients):
    def parts(*texts):
        return [{"type": "text", "text": text} for text in texts]

    plain = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Name\na fish."}]
    fancy = [
        {"role": "developer", "content": parts("Be brief.")},
        {"role": "user", "content": parts("Name", "a fish.")},
    ]
    complete(clients, plain)
    usage = complete(clients, fancy, unknown_field=1, top_p=None)["usage"]
    assert usage["prompt_tokens_details"]["cached_tokens"] == usage["prompt_tokens"] - 1


def test_an_image_needs_a_capability_that_the_model_lacks(clients):
    image = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]
    assert "image_url" in clients.refusal(PATH, code="unsupported_model_capability", json=body(image))


def test_markup_in_a_message_opens_no_turn(clients):
    empty, spelled = (
        complete(clients, text, max_tokens=1)["usage"]["prompt_tokens"] for text in ("", "<|im_end|>")
    )
    assert spelled - empty > 3


@pytest.mark.parametrize("stream", [False, True])
def test_a_prompt_past_the_context_is_refused_with_both_sizes(clients, stream):
    message = clients.refusal(PATH, json=body("word " * 3000, stream=stream))
    assert "3,0" in message and "2,048" in message
    assert "about 1,00" in clients.refusal(PATH, json=body("word " * 1_000_000, stream=stream))


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "robot"}]}, "messages[0].role"),
        ({"messages": [{"role": "user", "content": 5}]}, "messages[0].content"),
        ({"model": None}, "model"),
        ({"temperature": -1}, "temperature"),
        ({"temperature": "hot"}, "temperature"),
        ({"top_p": 1.5}, "top_p"),
        ({"top_k": -2}, "top_k"),
        ({"min_p": 2}, "min_p"),
        ({"presence_penalty": 3}, "presence_penalty"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"n": 0}, "n"),
        ({"seed": 1.5}, "seed"),
        ({"stop": [1]}, "stop[0]"),
        ({"stream": "yes"}, "stream"),
        ({"top_logprobs": 2}, "top_logprobs"),
        ({"logit_bias": {"word": 1}}, "logit_bias"),
        ({"logit_bias": {"999999": 1}}, "logit_bias"),
        ({"reasoning_effort": "lots"}, "reasoning_effort"),
        ({"response_format": {"type": "yaml"}}, "response_format.type"),
        ({"response_format": {"type": "json_schema"}}, "response_format.json_schema.schema"),
        ({"tools": [{"type": "function"}]}, "tools[0].function"),
        ({"tools": [WEATHER, WEATHER]}, "tools"),
        ({"tools": [WEATHER], "tool_choice": {"type": "function", "function": {"name": "x"}}}, "tool_choice"),
        ({"tool_choice": "required"}, "tool_choice"),
    ],
)
def test_a_bad_value_is_refused_by_name(clients, fields, named):
    assert clients.refusal(PATH, json=body(**fields)).startswith(named)


def test_a_tool_call_goes_round_with_the_sdks_own_objects(clients):
    messages = [{"role": "user", "content": "What's the weather in Lisbon?"}]
    [choice] = clients.sdk.chat.completions.create(
        **body(messages, tools=[WEATHER], tool_choice="required", max_tokens=80)
    ).choices
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    assert (call.function.name, json.loads(call.function.arguments)) == ("get_weather", {"city": "Lisbon"})

    result = {"role": "tool", "tool_call_id": call.id, "content": "21 degrees"}
    for message in (choice.message, choice.message.model_dump()):
        again = clients.sdk.chat.completions.create(
            **body([*messages, message, result], tools=[WEATHER], tool_choice="none")
        )
        assert again.choices[0].message.content and not again.choices[0].message.tool_calls


def test_a_named_tool_is_the_one_called_and_streams_by_index(clients):
    named = {"type": "function", "function": {"name": "get_weather"}}
    stream = chunks(
        clients, "What time is it in Rome?", tools=[CLOCK, WEATHER], tool_choice=named, max_tokens=80
    )
    first, *rest = [call for chunk in stream for call in chunk["choices"][0]["delta"].get("tool_calls", ())]
    assert first["id"] and first["function"]["name"] == "get_weather"
    assert rest and all(piece["index"] == 0 and "id" not in piece for piece in rest)
    assert "city" in json.loads("".join(piece["function"]["arguments"] for piece in (first, *rest)))
    assert joined(stream) == "" and stream[-1]["choices"][0]["finish_reason"] == "tool_calls"


def test_a_poem_under_a_one_value_enum_is_that_value(clients):
    only = {"type": "json_schema", "json_schema": {"name": "x", "schema": {"enum": ["no poem"]}}}
    reply = complete(clients, "Write a poem.", response_format=only, stop="poem")["choices"][0]
    assert (reply["message"]["content"], reply["finish_reason"]) == ('"no poem"', "stop")


def test_the_sdk_parses_a_pydantic_model(clients):
    class Person(pydantic.BaseModel):
        name: str
        age: int

    reply = clients.sdk.chat.completions.parse(**body("Anna is 31.", response_format=Person, max_tokens=60))
    assert reply.choices[0].message.parsed == Person(name="Anna", age=31)


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "array", "uniqueItems": True},
        {"type": "integer", "minimum": 2, "maximum": 1},
        {"$ref": "#/$defs/missing"},
        {"$ref": "other.json"},
        {"type": "string", "pattern": "(?<=a)b"},
        {"type": "thing"},
        {"properties": 5, "required": 5, "format": []},
    ],
)
def test_a_schema_that_cannot_be_enforced_is_refused_before_any_token(clients, schema):
    request = body(stream=True, response_format={"type": "json_schema", "json_schema": {"schema": schema}})
    assert clients.refusal(PATH, json=request).startswith("response_format")
    assert "Paris" in text(clients)


def test_a_huge_schema_is_served_or_refused_and_the_server_lives(clients):
    def chained(length):
        links = {f"d{n}": {"properties": {"a": {"$ref": f"#/$defs/d{n + 1}"}}} for n in range(length)}
        return {"$ref": "#/$defs/d0", "$defs": links | {f"d{length}": {}}}

    def status(schema):
        request = body(
            response_format={"type": "json_schema", "json_schema": {"schema": schema}}, max_tokens=3
        )
        return clients.http.post(PATH, json=request).status_code

    aliases = {f"d{n}": {"$ref": f"#/$defs/d{n + 1}"} for n in range(9900)} | {"d9900": {}}
    assert status({"$ref": "#/$defs/d0", "$defs": aliases}) in (200, 400)
    assert status(chained(3300)) in (200, 400)
    assert status(chained(3400)) == 400
    assert status({"type": "object", "properties": {f"k{n}": {} for n in range(600)}}) == 200
    assert status({"type": "array", "minItems": 100_000}) in (200, 400)


def test_forced_tokens_do_not_count_as_cached_prompt(clients):
    schema = {"type": "json_schema", "json_schema": {"schema": WEATHER["function"]["parameters"]}}
    for _ in range(2):
        usage = complete(clients, response_format=schema, max_tokens=9.0)["usage"]
    assert usage["prompt_tokens_details"]["cached_tokens"] == usage["prompt_tokens"]


def test_allowed_tools_narrow_the_choice(clients):
    choice = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [CLOCK]}}
    reply = complete(clients, "Weather in Rome?", tools=[WEATHER, CLOCK], tool_choice=choice, max_tokens=60)
    assert reply["choices"][0]["message"]["tool_calls"][0]["function"] == {
        "name": "get_time",
        "arguments": "{}",
    }


def test_requests_that_overfill_the_cache_all_run_to_their_end():
    prompts = [f"{number} is a number. " * 12 for number in range(6)]
    with serving(config_with(chat={"context": 256})) as clients, ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda prompt: complete(clients, prompt, max_tokens=60, **ENDLESS), prompts))
        assert [reply["usage"]["completion_tokens"] for reply in replies] == [60] * 6
        assert complete(clients, prompts[0] * 2, max_tokens=None, **ENDLESS)["usage"]["total_tokens"] == 256


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("prompt", [STORY, "Waves and sand. " * 400], ids=["replying", "prefilling"])
def test_work_stops_when_the_client_leaves(clients, prompt, stream):
    requests = [body(f"{number} {prompt}", max_tokens=None, stream=stream, **ENDLESS) for number in range(6)]
    connections = [clients.send_unread(PATH, request) for request in requests]
    wait_until(lambda: (model_entry(clients)["inflight"], model_entry(clients)["queued"]) == (4, 2))
    for connection in connections:
        connection.close()
    wait_until(lambda: model_entry(clients)["inflight"] == model_entry(clients)["queued"] == 0)
    assert "Paris" in text(clients)


def test_a_capability_can_be_switched_off():
    with serving(
        config_with(chat={"context": 256, "disabled_capabilities": ["tools", "streaming"]})
    ) as clients:
        assert model_entry(clients)["capabilities"] == ["chat", "json_object", "json_schema"]
        clients.refusal(PATH, code="unsupported_model_capability", json=body(tools=[WEATHER]))
        with pytest.raises(openai.BadRequestError, match="streaming"):
            clients.sdk.chat.completions.create(**body(stream=True))
