"""Qwen3.5 and Qwen3-Coder: one <parameter> element per argument."""

import json
from typing import Any

from engines.chat.lark import Lark, either, quoted
from engines.chat.scanner import Reading, Scanner, Sink
from engines.chat.schema import Unenforceable
from engines.chat.tools.element_values import CLOSE, Value
from engines.chat.tools.format import ToolFormat
from engines.chat.tools.parameters import ACROSS_ARGUMENTS, Parameters
from engines.chat.types import Json, Tool

OPEN = "<parameter="
END = "</function>"


class Elements:
    """What each argument of one tool may be."""

    def __init__(self, tool: Tool) -> None:
        parameters = Parameters(tool)
        root = parameters.resolve(parameters.root)
        parts = [root, *map(parameters.resolve, root.get("allOf", ()))]
        options = [parameters.resolve(option) for option in root.get("anyOf") or root.get("oneOf") or [{}]]
        self.exact = not any(part.keys() & ACROSS_ARGUMENTS - {"allOf"} for part in parts)
        self.required = [
            {key for part in (*parts, option) for key in part.get("required", ())} for option in options
        ]
        """A call has all the keys of one of these."""

        def schema_of(key: str) -> Any:
            rules = [part["properties"][key] for part in parts if key in part.get("properties", {})]
            if either_of := [
                option["properties"][key] for option in options if key in option.get("properties", {})
            ]:
                rules.append(either_of[0] if len(either_of) == 1 else {"anyOf": either_of})
            return {"allOf": rules} if len(rules) > 1 else rules[0] if rules else {}

        keys = [
            key
            for part in (*parts, *options)
            for key in (*part.get("properties", ()), *part.get("required", ()))
        ]
        self.values = {
            key: Value(schema, parameters) for key in keys if (schema := schema_of(key)) is not False
        }
        unlisted = False if keys else root.get("additionalProperties", True)
        self.unlisted = None if unlisted is False else Value(unlisted, parameters)


class ElementArguments:
    def write(self, arguments: Json) -> str:
        values = {
            key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for key, value in arguments.items()
        }
        return "".join(f"{OPEN}{key}>\n{value}\n{CLOSE}\n" for key, value in values.items())

    def grammar(self, lark: Lark, tool: Tool) -> str:
        elements = Elements(tool)
        if tool.strict and not elements.exact:
            raise Unenforceable("this model's calls cannot be held to a rule across arguments")
        if elements.unlisted:
            return f'({quoted(OPEN)} /[^>\\n]+/ ">\\n" {elements.unlisted.grammar(lark)} "\\n")*'
        members = {
            key: " ".join([quoted(f"{OPEN}{key}>\n"), value.grammar(lark), quoted("\n")])
            for key, value in elements.values.items()
        }
        return either(*(lark.members(members, required) for required in elements.required)) if members else ""

    def read(self, scanner: Scanner, tool: Tool, sink: Sink) -> Reading[None]:
        elements = Elements(tool)
        sink("{")
        separator = ""
        while (tag := (yield from scanner.until([OPEN, END]))) == OPEN:
            letters: list[str] = []
            if not (yield from scanner.until([">\n"], letters.append)):
                return
            key = "".join(letters)
            sink(f"{separator}{quoted(key)}: ")
            separator = ", "
            yield from (elements.unlisted or elements.values[key]).read(scanner, sink)
        if tag:
            sink("}")


QWEN_XML = ToolFormat(
    name="qwen-xml",
    opener="<tool_call>",
    head="\n<function=NAME>\n",
    tail=f"{END}\n</tool_call>",
    separator="\n<tool_call>",
    arguments=ElementArguments(),
)
