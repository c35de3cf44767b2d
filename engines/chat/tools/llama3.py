"""Llama 3.1 to 3.3: one bare JSON object."""

from engines.chat.tools.format import ToolFormat

LLAMA3 = ToolFormat(
    name="llama3",
    opener="",
    head='{"name": "NAME", "parameters": ',
    tail="}",
    separator=None,
    optional_tag="<|python_tag|>",
)
