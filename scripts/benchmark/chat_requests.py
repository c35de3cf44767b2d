"""Chat requests, each with the check of its answer."""

import json
from collections.abc import Callable
from typing import Any

import jsonschema

from scripts.benchmark.client import Request, expect
from scripts.benchmark.inputs import Inputs
from scripts.benchmark.server import Failure, Json
from scripts.quality.speech import words
from server.config import DEFAULT_ADDRESS

SYSTEM = "You are a helpful assistant."
LONG_PROMPT_TOKENS, LONG_PROMPT_WORDS = 1000, 900
# Every value is bounded, so that the replies of all contenders say about as much.
SCENE: Json = {
    "type": "object",
    "properties": {
        "main_subject": {"enum": ["person", "animal", "vehicle", "building", "other"]},
        "number_of_people": {"type": "integer", "minimum": 0, "maximum": 9},
        "is_outdoors": {"type": "boolean"},
        "time_of_day": {"enum": ["morning", "afternoon", "evening", "night", "unknown"]},
        "overall_mood": {"enum": ["cheerful", "calm", "tense", "sad"]},
        "short_title": {"type": "string", "maxLength": 30},
    },
    "additionalProperties": False,
}
SCENE["required"] = list(SCENE["properties"])
REPEAT = "Repeat this text exactly:\n{}"
EXAMPLES = (  # so small a model has to be shown what is wanted
    "The train was late. Two cooks share a stove. A kite is stuck in a tree. Nobody minded the snow.",
    "A girl paints a fence. The shop is shut. Three geese cross a road. An old clock hangs over a door.",
    "Rain fills a bucket. A farmer mends his gate. The choir sings at noon. Five boats lie on the sand.",
)
TOOL = {"name": "file_photo", "description": "File a photo in the archive.", "parameters": SCENE}


def schema_reply(inputs: Inputs) -> Request:
    question = f"Describe this photo as JSON: {inputs.long_sentence()}"
    wanted = {"type": "json_schema", "json_schema": {"name": "scene", "schema": SCENE}}
    return _chat([SYSTEM, question], 200, lambda answer: _scene(_text(answer)), response_format=wanted)


def tool_call(inputs: Inputs) -> Request:
    def judge(answer: Any) -> float:
        calls = answer["choices"][0]["message"].get("tool_calls")
        expect(calls, "called no tool")
        return _scene(calls[0]["function"]["arguments"])

    return _chat(
        [SYSTEM, f"File this photo: {inputs.long_sentence()}"],
        200,
        judge,
        tools=[{"type": "function", "function": TOOL}],
        tool_choice={"type": "function", "function": {"name": TOOL["name"]}},
        parallel_tool_calls=False,
    )


def on_one_prompt(inputs: Inputs, count: int) -> list[Request]:
    def judge(answer: Any) -> float:
        _long_prompt_tokens(answer)
        return 1 / count

    system = inputs.paragraph(LONG_PROMPT_WORDS)
    return [_chat([system, _story(inputs)], 8, judge) for _ in range(count)]


def quotation(inputs: Inputs) -> Request:
    def judge(answer: Any) -> float:
        written = words(_text(answer))
        expect(sum(map(words(passage).__contains__, written)) > 0.8 * len(written), "did not quote the text")
        return _tokens(answer)

    passage = inputs.news(5)
    shown = [turn for example in EXAMPLES for turn in (REPEAT.format(example), example)]
    return _chat([SYSTEM, *shown, REPEAT.format(passage)], 200, judge)


def prose(inputs: Inputs, tokens: int = 80, **sampling: float) -> Request:
    return _chat([SYSTEM, _story(inputs)], tokens, _tokens, **sampling)


def long_prompt(inputs: Inputs, warming: bool) -> Request:
    """Sampled, since random weights would repeat one word, which drafts would turn into a false win."""
    return _chat(
        [SYSTEM, inputs.paragraph(1 if warming else LONG_PROMPT_WORDS)],
        4 if warming else 32,
        _tokens if warming else _long_prompt_tokens,
        temperature=1,
        top_k=40,
        stream=True,
        stream_options={"include_usage": True},
    )


def _chat(turns: list[str], tokens: int, judge: Callable[[Any], float], **options: object) -> Request:
    roles = ["system", *["user", "assistant"] * len(turns)]
    messages = [{"role": role, "content": turn} for role, turn in zip(roles, turns, strict=False)]
    fields = {"model": DEFAULT_ADDRESS, "messages": messages, "max_tokens": tokens, "temperature": 0}
    return Request("/v1/chat/completions", fields | options, judge)


def _story(inputs: Inputs) -> str:
    return f"Write a long story about this: {inputs.sentences(1)[0]}"


def _text(answer: Any) -> str:
    return answer["choices"][0]["message"]["content"] or ""


def _scene(text: str) -> float:
    try:
        jsonschema.validate(json.loads(text), SCENE)
    except (ValueError, jsonschema.ValidationError):
        raise Failure("broke the schema") from None
    return 1


def _tokens(answer: Any) -> float:
    expect(answer["usage"]["completion_tokens"] > 1, "gave no reply")
    return float(answer["usage"]["completion_tokens"])


def _long_prompt_tokens(answer: Any) -> float:
    seen = answer["usage"]["prompt_tokens"]
    expect(seen >= LONG_PROMPT_TOKENS, f"read only {seen} tokens of the prompt")
    return _tokens(answer)
