"""The value inside a <parameter> element: a string is bare text, and anything else is JSON."""

import json
from typing import Any

from llguidance import LLMatcher, regex_to_lark

from engines.chat.formats import BARE_PATTERNS
from engines.chat.lark import ANY_TEXT, Lark, either, quoted
from engines.chat.scanner import Reading, Scanner, Sink
from engines.chat.tools.parameters import ACROSS_ARGUMENTS, Parameters
from engines.chat.types import Json

CLOSE = "</parameter>"
CLOSING_LINE = f"\n{CLOSE}"
PYTHON_WORDS = {"True": True, "False": False, "None": None}  # how Qwen3.5's template writes them
TYPES = {"null": (type(None),), "boolean": (bool,), "integer": (int,), "number": (int, float)}
STRING_RULES = {"minLength", "maxLength", "pattern", "format"}
NUMBER_RULES = {"multipleOf", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
OTHER_RULES = NUMBER_RULES | ACROSS_ARGUMENTS | {"properties", "required", "items"}
INTEGER = "-?(0|[1-9][0-9]*)"
BARE_SCALARS = {
    bool: '"true" | "false"',
    type(None): '"null"',
    int: f"/{INTEGER}/",
    float: rf"/{INTEGER}\.[0-9]+/",
}


class Value:
    def __init__(self, schema: Any, parameters: Parameters) -> None:
        self._schema, self._parameters = schema, parameters
        branches = _branches(parameters.resolve(schema), parameters)
        untyped = any(not branch.keys() & {"type", *STRING_RULES, *OTHER_RULES} for branch in branches)
        scalars = [
            branch
            for branch in branches
            if str(branch.get("type")) in TYPES and not branch.keys() & OTHER_RULES
        ]
        self._types = {kind for branch in scalars for kind in TYPES[branch["type"]]}
        """What the value may be beside a string, with no rule to break."""
        patterns = [_bare_pattern(branch) for branch in branches if branch not in scalars]
        self._bare = [pattern for pattern in patterns if pattern] if all(patterns) else []
        """Lark terminals. With none, the value is JSON, even a string, since that can always be enforced."""
        if untyped:
            self._types, self._bare = {type(None), bool, int, float, list, dict}, [ANY_TEXT]

    def grammar(self, lark: Lark) -> str:
        """Up to and including the closing tag."""
        if ANY_TEXT in self._bare:
            return lark.through(CLOSE)
        words = [quoted(word) for word, value in PYTHON_WORDS.items() if type(value) in self._types]
        if not self._bare:
            as_json = lark.json(self._parameters.standalone(self._schema))
            return f"{either(as_json, *words)} {quoted(CLOSING_LINE)}"
        words += [terminal for kind, terminal in BARE_SCALARS.items() if kind in self._types]
        text = f"({either(*self._bare, *words)} & ~({ANY_TEXT} {quoted(CLOSE)} {ANY_TEXT}))"
        return lark.through(CLOSING_LINE, text)

    def read(self, scanner: Scanner, sink: Sink) -> Reading[None]:
        closers = (CLOSING_LINE, CLOSE)
        if not self._bare:
            if word := (yield from scanner.opening(PYTHON_WORDS)):
                sink(json.dumps(PYTHON_WORDS[word]))
            yield from scanner.until(closers[:1], sink)
        elif self._types:  # what it is shows only at its end
            pieces: list[str] = []
            yield from scanner.until(closers, pieces.append)
            sink(self._typed("".join(pieces)))
        else:
            sink('"')
            if (yield from scanner.until(closers, lambda text: sink(quoted(text)[1:-1]))):
                sink('"')

    def _typed(self, text: str) -> str:
        try:
            value = PYTHON_WORDS[text] if text in PYTHON_WORDS else json.loads(text)
            typed = json.dumps(
                value if type(value) in self._types else text, ensure_ascii=False, allow_nan=False
            )
            return typed.encode().decode()  # fails on an escape that is half a character
        except (ValueError, RecursionError):
            return quoted(text)


def _branches(schema: Json, parameters: Parameters) -> list[Json]:
    """The schema as alternatives of one type each."""
    if "anyOf" in schema and not schema.keys() & {"type", *STRING_RULES, *OTHER_RULES} - {"anyOf"}:
        return [parameters.resolve(branch) for branch in schema["anyOf"]]
    if "enum" in schema and "null" in schema.get("type", "null") and None in schema["enum"]:
        return [
            {"type": "null"},
            schema | {"enum": [choice for choice in schema["enum"] if choice is not None]},
        ]
    if schema.keys() & {"enum", "const"}:
        return [schema]
    if isinstance(schema.get("type"), list):
        return [schema | {"type": kind} for kind in schema["type"]]
    return [schema]


def _bare_pattern(branch: Json) -> str | None:
    """A terminal for the strings that a branch allows, if it allows only strings and there is one."""
    if branch.keys() & {"enum", "const"}:
        choices = branch.get("enum", [branch.get("const")])
        plain = choices and all(isinstance(choice, str) and CLOSE not in choice for choice in choices)
        unruled = "string" in branch.get("type", "string") and not branch.keys() & STRING_RULES
        return either(*map(quoted, choices)) if plain and unruled else None
    if (
        branch.get("type") != "string"
        or branch.keys() & OTHER_RULES
        or branch.get("format", "uri") not in BARE_PATTERNS
    ):
        return None
    rules = [
        _whole_match(str(pattern))
        for pattern in (branch.get("pattern"), BARE_PATTERNS.get(branch.get("format", "")))
        if pattern
    ]
    if branch.keys() & {"minLength", "maxLength"}:
        rules.append(f"/(?s:.{{{branch.get('minLength', 0)},{branch.get('maxLength', '')}}})/")
    if not rules:
        return ANY_TEXT
    terminal = f"({' & '.join(rules)})"
    return None if LLMatcher.validate_grammar(f"start: VALUE\nVALUE: {terminal}") else terminal


def _whole_match(pattern: str) -> str:
    """JSON Schema looks for a pattern anywhere in a string, but a terminal matches all of it."""
    before, after = (
        "" if anchored else "(?s:.*)" for anchored in (pattern.startswith("^"), pattern.endswith("$"))
    )
    return f"/{before}({regex_to_lark(pattern.removeprefix('^').removesuffix('$'), 'dw')}){after}/"
