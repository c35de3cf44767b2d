"""Qwen3.5 and Qwen3-Coder: one element per argument, holding bare text for a string and JSON for the rest."""

import json
from typing import Any

from engines.chat.lark import Lark, either, quoted
from engines.chat.scanner import Reading, Scanner, Sink
from engines.chat.schema import subschemas
from engines.chat.tools.format import ToolFormat
from engines.chat.tools.json_arguments import arguments_schema
from engines.chat.types import Json, Tool
from engines.errors import InvalidInput

CLOSE = "</parameter>"
END = "</function>"
ANNOTATIONS = {"title", "description", "default", "examples", "deprecated", "$comment"}
ACROSS_ARGUMENTS = {
    "anyOf",
    "oneOf",
    "allOf",
    "minProperties",
    "maxProperties",
    "dependentRequired",
    "if",
    "not",
}


class ElementArguments:
    def write(self, arguments: Json) -> str:
        values = {
            key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for key, value in arguments.items()
        }
        return "".join(f"{_open(key)}{value}\n{CLOSE}\n" for key, value in values.items())

    def grammar(self, lark: Lark, tool: Tool) -> str:
        root = arguments_schema(tool)
        schema = _resolved(root, root)
        if tool.strict and (keywords := schema.keys() & ACROSS_ARGUMENTS):
            raise InvalidInput(
                f"tools: {tool.name}: this model's calls cannot enforce {min(keywords)} at the top level"
            )
        elements = []
        for key, value in _properties(root).items():
            if (strings := _bare_strings(value, root)) is None:
                body = f"{lark.json(_standalone(value, root))} {lark.literal(chr(10) + CLOSE)}"
            elif strings:
                body = either(*(quoted(f"{string}\n{CLOSE}") for string in strings))
            else:
                body = lark.through(CLOSE)
            element = f'({lark.literal(_open(key))} {body} "\\n")'
            elements.append(element if key in schema.get("required", ()) else f"{element}?")
        return " ".join(elements)

    def read(self, scanner: Scanner, tool: Tool, sink: Sink) -> Reading[None]:
        root = arguments_schema(tool)
        properties = _properties(root)
        keys = {_open(key): key for key in properties}
        sink("{")
        separator = ""
        while (tag := (yield from scanner.until([*keys, END]))) in keys:
            sink(f"{separator}{quoted(keys[tag])}: ")
            separator = ", "
            yield from _read_value(scanner, properties[keys[tag]], root, sink)
        if tag:
            sink("}")


def _read_value(scanner: Scanner, schema: Any, root: Json, sink: Sink) -> Reading[None]:
    closers = (f"\n{CLOSE}", CLOSE)
    if _bare_strings(schema, root) is None:
        yield from scanner.until(closers[:1], sink)
    elif _is_nullable(schema):
        pieces: list[str] = []
        yield from scanner.until(closers, pieces.append)
        sink("null" if (text := "".join(pieces)) in ("null", "None") else quoted(text))
    else:
        sink('"')
        if (yield from scanner.until(closers, lambda text: sink(quoted(text)[1:-1]))):
            sink('"')


def _bare_strings(schema: Any, root: Json) -> list[str] | None:
    """The strings that may be written bare: some, or any (an empty list). None if the value must be JSON.

    A string with a pattern, format or length is JSON too, quotes and all, because that can be enforced.
    """
    if _is_nullable(schema):
        strings = _bare_strings(_without_null(schema), root)
        return [*strings, "null"] if strings else strings
    schema = _resolved(schema, root)
    keywords = schema.keys() - ANNOTATIONS
    if keywords == {"type"} and schema["type"] == "string":
        return []
    choices = schema.get("enum")
    if keywords <= {"type", "enum"} and isinstance(choices, list) and choices:
        return choices if all(isinstance(choice, str) and CLOSE not in choice for choice in choices) else None
    return None


def _is_nullable(schema: Any) -> bool:
    return _without_null(schema) is not None


def _without_null(schema: Any) -> Json | None:
    """X, if the schema is just "X or null"."""
    match (
        {key: value for key, value in schema.items() if key not in ANNOTATIONS}
        if isinstance(schema, dict)
        else None
    ):
        case {"anyOf": [dict(other), {"type": "null"}] | [{"type": "null"}, dict(other)], **rest} if not rest:
            return other
        case {"type": [kind, "null"] | ["null", kind], **rest} if not rest:
            return {"type": kind}
    return None


def _properties(root: Json) -> Json:
    schema = _resolved(root, root)
    branches = [
        _resolved(branch, root) for key in ("allOf", "anyOf", "oneOf") for branch in schema.get(key, ())
    ]
    properties = {
        key: value for node in (*branches, schema) for key, value in node.get("properties", {}).items()
    }
    return properties | {key: {} for key in schema.get("required", ()) if key not in properties}


def _resolved(schema: Any, root: Json) -> Json:
    """Follows a reference to one of the root's definitions."""
    if not isinstance(schema, dict):
        return {"not": {}} if schema is False else {}
    match str(schema.get("$ref")).split("/"):
        case ["#", "$defs" | "definitions" as group, name] if isinstance(
            target := root.get(group, {}).get(name), dict
        ):
            return target | {key: value for key, value in schema.items() if key != "$ref"}
    return schema


def _standalone(schema: Any, root: Json) -> Json:
    """One argument's schema, with the root kept beside it for its references to point into."""
    moved = json.loads(json.dumps({"anyOf": [schema], "$defs": {"root": root}}))
    for node in subschemas(moved):
        if str(node.get("$ref")).startswith("#"):
            node["$ref"] = "#/$defs/root" + node["$ref"][1:]
    return {**moved, "x-guidance": moved["$defs"]["root"].pop("x-guidance")}


def _open(key: str) -> str:
    return f"<parameter={key}>\n"


QWEN_XML = ToolFormat(
    name="qwen-xml",
    opener="<tool_call>",
    head="\n<function=NAME>\n",
    tail=f"{END}\n</tool_call>",
    separator="\n<tool_call>",
    arguments=ElementArguments(),
)
