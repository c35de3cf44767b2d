"""Arguments as a JSON object, which is how most models write them."""

import json

from engines.chat.lark import Lark
from engines.chat.scanner import Reading, Scanner, Sink
from engines.chat.schema import enforceable
from engines.chat.types import Json, Tool

OUTSIDE_STRING = ("{", "}", '"')
INSIDE_STRING = ("\\\\", '\\"', '"')


class JsonArguments:
    def write(self, arguments: Json) -> str:
        return json.dumps(arguments, ensure_ascii=False)

    def grammar(self, lark: Lark, tool: Tool) -> str:
        return lark.json(arguments_schema(tool))

    def read(self, scanner: Scanner, tool: Tool, sink: Sink) -> Reading[None]:
        depth, in_string = 0, False
        while mark := (yield from scanner.until(INSIDE_STRING if in_string else OUTSIDE_STRING, sink)):
            sink(mark)
            in_string ^= mark == '"'
            depth += (mark == "{") - (mark == "}")
            if not depth:
                return


def arguments_schema(tool: Tool) -> Json:
    schema = enforceable(tool.parameters | {"type": "object"}, lenient=not tool.strict)
    if not any(
        schema.get(key)
        for key in ("properties", "required", "patternProperties", "$ref", "anyOf", "oneOf", "allOf")
    ):
        schema.setdefault("additionalProperties", False)  # a tool that takes no arguments
    return schema
