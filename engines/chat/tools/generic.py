"""Tools for a template that knows none, or none in a format of ours: all of it becomes plain turns."""

import json
from collections.abc import Sequence
from dataclasses import replace

from engines.chat.template import describe_tool
from engines.chat.tools.format import ToolFormat
from engines.chat.tools.hermes import HERMES
from engines.chat.types import Message, Tool, ToolCall

GENERIC = replace(HERMES, name="generic")


def as_plain_turns(messages: Sequence[Message], tools: Sequence[Tool], calls: ToolFormat) -> list[Message]:
    turns = [_plain(message, calls) for message in messages]
    if tools:
        after_system = int(turns[0].role == "system")
        turns.insert(after_system, Message("system", _instructions(tools, calls)))
    return turns


def _plain(message: Message, calls: ToolFormat) -> Message:
    if message.role == "tool":
        return Message("user", f"<tool_response>\n{message.content}\n</tool_response>")
    if message.tool_calls:
        return Message("assistant", f"{message.content}\n{calls.write(*message.tool_calls)}".lstrip())
    return message


def _instructions(tools: Sequence[Tool], calls: ToolFormat) -> str:
    listing = "\n".join(json.dumps(describe_tool(tool)["function"], ensure_ascii=False) for tool in tools)
    example = calls.write(ToolCall("", "tool_name", {"argument": "value"}))
    return (
        f"You can use these tools:\n{listing}\n\n"
        f"To use one, write:\n{example}\n"
        "Its result comes back in <tool_response> tags. If you need no tool, just answer."
    )
