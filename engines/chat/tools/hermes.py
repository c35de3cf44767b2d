"""Hermes, Qwen2.5 and Qwen3: a JSON object in <tool_call> tags."""

from engines.chat.tools.format import ToolFormat

HERMES = ToolFormat(
    name="hermes",
    opener="<tool_call>",
    head='\n{"name": "NAME", "arguments": ',
    tail="}\n</tool_call>",
    separator="\n<tool_call>",
)
