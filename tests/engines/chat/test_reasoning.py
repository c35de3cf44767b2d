from dataclasses import replace

import numpy as np
import pytest

from engines.chat.choice import Choice
from engines.chat.probe import force_reply
from engines.chat.types import ChatRequest, Message, Tool, ToolCall
from engines.errors import UnusableOutput
from tests.engines.chat.tiny_models import dialect, template

THINK = ChatRequest((Message("user", "Why?"),), reasoning=True)
# The vocabulary, the template, and what the model writes around its thoughts.
MODELS = {
    "the model opens": ("qwen", "Qwen-Qwen3-0.6B", "<think>\n{}\n</think>\n\n"),
    "the template opens": ("qwen", "Qwen3.5-4B", "{}\n</think>\n\n"),
    "tags span tokens": ("plain", "Qwen-Qwen3-0.6B", "<think>\n{}\n</think>\n\n"),
    "brackets": ("mistral", "mistralai-Ministral-3-14B-Reasoning-2512", "[THINK]{}[/THINK]"),
}


@pytest.fixture(params=MODELS)
def thinker(request):
    vocabulary, name, thoughts = MODELS[request.param]
    return dialect(vocabulary, template(name)), thoughts.format


def parts(deltas):
    return "".join(delta.reasoning for delta in deltas), "".join(delta.content for delta in deltas)


@pytest.mark.parametrize("thoughts", ["It is {odd}.\n\nOr not.", ""])
def test_reasoning_is_kept_apart(thinker, thoughts):
    model, think = thinker
    assert parts(force_reply(model, THINK, think(thoughts) + "Because.")) == (thoughts, "Because.")


def test_a_stop_string_does_not_end_reasoning(thinker):
    model, think = thinker
    deltas = force_reply(model, replace(THINK, stop=(".",)), think("A. B") + "Yes. No")
    assert parts(deltas) == ("A. B", "Yes")


def test_json_is_enforced_after_reasoning(thinker):
    model, think = thinker
    request = replace(THINK, response_format="json_object")
    assert parts(force_reply(model, request, think("Prose.") + '{"a": 1}')) == ("Prose.", '{"a": 1}')
    with pytest.raises(UnusableOutput):
        force_reply(model, request, think("Prose.") + "More prose.")


@pytest.mark.parametrize("tool_choice", ["auto", "required"])
def test_a_call_follows_reasoning(thinker, tool_choice):
    model, think = thinker
    request = replace(THINK, tools=(Tool("now", "", {}),), tool_choice=tool_choice)
    deltas = force_reply(
        model, request, think("Look it up.") + model.tool_format.write(ToolCall("", "now", {}))
    )
    assert parts(deltas) == ("Look it up.", "")
    assert deltas[-1].finish_reason == "tool_calls"


@pytest.mark.parametrize(
    "name", ["Qwen-Qwen3-0.6B", "Qwen3.5-4B", "Qwen-QwQ-32B", "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B"]
)
def test_reasoning_is_off_unless_asked_for(name):
    prompt = dialect("qwen", template(name)).prompt(replace(THINK, reasoning=False))
    assert prompt.text.rstrip().endswith("</think>")
    assert not prompt.opens_reasoning


@pytest.mark.parametrize("reply", ["<think>\n\n</think>\n\nYes.", "</think>\n\nYes."])
def test_unasked_tags_stay_out_of_content(reply):
    model = dialect("qwen", template("Qwen-Qwen3-0.6B"))
    assert parts(force_reply(model, replace(THINK, reasoning=False), reply)) == ("", "Yes.")


@pytest.mark.parametrize(("name", "opening"), [("Qwen-Qwen3-0.6B", "<think>"), ("Qwen3.5-4B", "")])
def test_the_tokens_of_reasoning_are_counted(name, opening):
    model = dialect("qwen", template(name))
    choice = Choice.alone(THINK, model, limit=50)
    for token in model.vocabulary.encode_continuation(f"{opening}one two three</think>Because."):
        choice.advance(np.where(np.arange(model.vocabulary.size) == token, 0, -np.inf).astype(np.float32))
    assert choice.reasoning_length == 4
