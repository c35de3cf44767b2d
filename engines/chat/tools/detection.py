"""Finds a template's tool format by having it write a call."""

from engines.chat.template import Template
from engines.chat.tools import mistral
from engines.chat.tools.format import ToolFormat
from engines.chat.tools.generic import GENERIC
from engines.chat.tools.hermes import HERMES
from engines.chat.tools.llama3 import LLAMA3
from engines.chat.tools.qwen_xml import QWEN_XML
from engines.chat.types import Message, Tool, ToolCall
from engines.errors import InvalidInput

FORMATS = (HERMES, QWEN_XML, mistral.MISTRAL_LIST, mistral.MISTRAL_WITH_ID, mistral.MISTRAL, LLAMA3)

SAMPLE_TOOL = Tool(
    name="tide_height",
    description="Looks up the tide table",
    parameters={
        "type": "object",
        "properties": {"harbour": {"type": "string", "description": "Where"}},
        "required": ["harbour"],
    },
)
SAMPLE_CALL = ToolCall(mistral.CALL_ID, SAMPLE_TOOL.name, {"harbour": "Odesa"})
SAMPLE_RESULT = "eleven centimetres"
SAMPLE_CONVERSATION = (
    Message("user", "How high is the water?"),
    Message("assistant", tool_calls=(SAMPLE_CALL,)),
    Message("tool", SAMPLE_RESULT, tool_call_id=SAMPLE_CALL.id),
)


def detect_format(template: Template) -> ToolFormat:
    try:
        prompt = template.render(SAMPLE_CONVERSATION, [SAMPLE_TOOL])
    except InvalidInput:
        return GENERIC
    if not shows_sample(prompt):
        return GENERIC
    squeezed = "".join(prompt.split())
    return next(
        (known for known in FORMATS if "".join(known.write(SAMPLE_CALL).split()) in squeezed), GENERIC
    )


def shows_sample(prompt: str) -> bool:
    """Whether the tool, the call and the result all reached the prompt."""
    return all(text in prompt for text in (SAMPLE_TOOL.description, "Odesa", SAMPLE_RESULT))
