"""Arguments as a JSON object, which is how most models write them."""

import json

from engines.chat.lark import Lark, quoted
from engines.chat.scanner import Reading, Scanner, Sink
from engines.chat.tools.parameters import ACROSS_ARGUMENTS, Parameters
from engines.chat.types import Json, Tool

OUTSIDE_STRING = ("{", "}", '"')
INSIDE_STRING = ("\\\\", '\\"', '"')


class JsonArguments:
    def write(self, arguments: Json) -> str:
        return json.dumps(arguments, ensure_ascii=False)

    def grammar(self, lark: Lark, tool: Tool) -> str:
        parameters = Parameters(tool)
        root = parameters.root
        properties, required = root.get("properties", {}), set(root.get("required", ()))
        only_a_list = root.get("additionalProperties") is False and not root.keys() & ACROSS_ARGUMENTS
        if not (only_a_list and required < properties.keys() and len(properties) <= Lark.MOST_SHUFFLED):
            return lark.json(root)
        # llguidance keeps to the schema's order, so an optional argument that came late would be lost.
        members = {
            key: f"{quoted(quoted(key) + ': ')} {lark.json(parameters.standalone(value))}"
            for key, value in properties.items()
            if value is not False
        }
        return f'"{{" {lark.members(members, required, separator=", ")} "}}"'

    def read(self, scanner: Scanner, tool: Tool, sink: Sink) -> Reading[None]:
        depth, in_string = 0, False
        while mark := (yield from scanner.until(INSIDE_STRING if in_string else OUTSIDE_STRING, sink)):
            sink(mark)
            in_string ^= mark == '"'
            depth += (mark == "{") - (mark == "}")
            if not depth:
                return
