"""Conversations in any order reach the model whole, whatever its template expects."""

import pytest

from engines.chat.types import ChatRequest, Message, Tool, ToolCall
from tests.engines.chat.tiny_models import dialect, template

CALL = Message("assistant", tool_calls=(ToolCall("1", "act", {}),))
RESULT = Message("tool", "RESULT", tool_call_id="1")
RULE, FIRST, ANSWER, LAST = map(
    Message, ("system", "user", "assistant", "user"), ("RULE", "FIRST", "ANSWER", "LAST")
)
TOOL = Tool("act", "ACTS", {"type": "object", "properties": {"a": {"type": ["string", "null"]}}})


@pytest.mark.parametrize(
    "name",
    [
        "HuggingFaceTB-SmolLM3-3B",
        "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B",
        "mistralai-Mistral-Nemo-Instruct-2407",
        "NousResearch-Hermes-3-Llama-3.1-8B-tool_use",
        "NVIDIA-Nemotron-Nano-v2",
        "microsoft-Phi-3.5-mini-instruct",
    ],
)
def test_no_message_is_dropped(name):
    model = dialect("plain", template(name))
    for messages in [
        (RULE, FIRST, ANSWER, Message("system", "REMINDER"), LAST),
        (RULE, FIRST, CALL, RESULT),
        (FIRST, CALL, RESULT, LAST),
        (RULE,),
    ]:
        text = model.prompt(ChatRequest(messages, tools=(TOOL,))).text
        assert [message.content for message in messages if message.content not in text] == []
