"""A request's `tools` and `tool_choice`. Chat nests what /v1/responses writes flat."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from engines.chat.types import Tool, ToolChoice
from engines.errors import InvalidInput
from server.wire import Body, JsonObject

MOST_TOOLS = 512


class Function(Body):
    name: str = Field(pattern=r"^[\w.:/-]{1,128}$")
    description: str = ""
    parameters: JsonObject = Field({"type": "object", "properties": {}})
    strict: bool = False


class WireTool(Body):
    type: Literal["function"] = "function"
    function: Function


def offered_tools(functions: Sequence[Function], choice: Any) -> tuple[tuple[Tool, ...], ToolChoice]:
    tools = {each.name: Tool(each.name, each.description, each.parameters, each.strict) for each in functions}
    if len(tools) < len(functions):
        raise InvalidInput("tools: two of them have the same name")
    match choice:
        case {"allowed_tools": {"mode": "auto" | "required" as mode, "tools": list(allowed)}} | {
            "type": "allowed_tools",
            "mode": "auto" | "required" as mode,
            "tools": list(allowed),
        }:
            tools, choice = {tool.name: tool for tool in (_named(each, tools) for each in allowed)}, mode
        case dict():
            return tuple(tools.values()), _named(choice, tools)
    if choice in ("none", "auto") or (choice in ("required", "any") and tools):
        return tuple(tools.values()), "required" if choice == "any" else choice
    raise InvalidInput('tool_choice: should be "none", "auto" or, with tools, "required" or a named function')


def _named(choice: Any, tools: dict[str, Tool]) -> Tool:
    match choice:
        case {"function": {"name": str(name)}} | {"type": "function", "name": str(name)}:
            if name not in tools:
                raise InvalidInput(f"tool_choice: {name[:128]} is not in tools")
            return tools[name]
    raise InvalidInput('tool_choice: a function is named as {"type": "function", "name": ...}')
