"""Readies a caller's JSON schema for llguidance. Whatever fits the result also fits the original."""

import json
from collections.abc import Iterator
from typing import Any

from llguidance import LLMatcher

from engines.chat.formats import BUILT_IN_FORMATS, FORMAT_PATTERNS
from engines.chat.types import Json

ONE_SCHEMA = ("items", "additionalItems", "additionalProperties", "contains", "propertyNames", "not")
SCHEMA_LISTS = ("prefixItems", "anyOf", "oneOf", "allOf")
SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")

MOST_OBJECTS = 10_000  # llguidance recurses through references, and this many fit a worker's stack
LARGEST_BOUND = 2**53 - 1  # llguidance refuses a larger one, such as int64's
# Fixed separators let a grammar force whole runs of tokens, and leave no way to loop on white space.
LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class Unenforceable(Exception):
    pass


def enforceable(schema: Json, *, lenient: bool = False) -> Json:
    """`lenient` gives that promise up for the keywords that llguidance would refuse, and skips them."""
    if (text := json.dumps(schema)).count("{") > MOST_OBJECTS:
        raise Unenforceable(f"it has more than {MOST_OBJECTS:,} objects")
    schema = dict(json.loads(text))
    nodes = [_tidy(node) for node in subschemas(schema)]
    stays_open = {id(node) for node in _composed_parts(schema, nodes)}
    for node in nodes:
        if lenient and "pattern" in node and not _compiles(node["pattern"]):
            del node["pattern"]
        if node.get("format") not in BUILT_IN_FORMATS and (
            pattern := FORMAT_PATTERNS.get(str(node.pop("format", None)))
        ):
            if "pattern" in node:
                node.setdefault("allOf", []).append({"pattern": pattern})
            else:
                node["pattern"] = pattern
        if id(node) not in stays_open and _lists_all_its_keys(node):
            node.setdefault("additionalProperties", False)  # or a model may go on inventing keys
    return schema | {"x-guidance": LAYOUT | {"lenient": lenient, "coerce_one_of": lenient}}


def subschemas(schema: Any) -> Iterator[Json]:
    if not isinstance(schema, dict):
        return
    yield schema
    children = [schema.get(key) for key in ONE_SCHEMA]
    children += [
        child
        for key in ("items", *SCHEMA_LISTS)
        if isinstance(schema.get(key), list)
        for child in schema[key]
    ]
    children += [child for key in SCHEMA_MAPS for child in schema.get(key, {}).values()]
    for child in children:
        yield from subschemas(child)


def _tidy(node: Json) -> Json:
    """Drops what generators write for "no rule", and checks the shapes that later code relies on."""
    for key, value in list(node.items()):
        if (value is None and key != "const") or (value == [] and key in SCHEMA_MAPS):
            del node[key]
        elif key in SCHEMA_MAPS and not isinstance(value, dict):
            raise Unenforceable(f"{key} should be an object")
        elif key == "type" and not isinstance(value, str | list):
            raise Unenforceable("type should be a string or an array")
        elif key in (*SCHEMA_LISTS, "enum") and not isinstance(value, list):
            raise Unenforceable(f"{key} should be an array")
        elif (
            key.endswith(("inimum", "aximum")) and type(value) in (int, float) and abs(value) > LARGEST_BOUND
        ):
            if (value < 0) == key.endswith("inimum"):
                node[key] = -LARGEST_BOUND if value < 0 else LARGEST_BOUND
        elif (key, value) in (("propertyNames", {"type": "string"}), ("uniqueItems", False)):
            del node[key]
    required = node.get("required", [])
    if isinstance(required, bool):  # an early draft's way, which still turns up beside today's
        del node["required"]
    elif not isinstance(required, list) or not all(isinstance(key, str) for key in required):
        raise Unenforceable("required should be an array of strings")
    for key, value in node.get("properties", {}).items():
        if isinstance(value, dict) and value.get("enum") == [] and key not in node.get("required", ()):
            node["properties"][key] = False  # a list of choices that happens to be empty
    return node


def _compiles(pattern: object) -> bool:
    grammar = LLMatcher.grammar_from_json_schema({"type": "string", "pattern": pattern})
    return not LLMatcher.validate_grammar(grammar)


def _composed_parts(root: Json, nodes: list[Json]) -> list[Json]:
    """The schemas inside compositions, and all that their references may lead to."""
    parts = [part for node in nodes if _is_composed(node) for part in subschemas(node)]
    if any("$ref" in part for part in parts):
        parts += subschemas({key: root[key] for key in ("$defs", "definitions") if key in root})
    elsewhere = any(
        not str(part.get("$ref", "#/$defs/")).startswith(("#/$defs/", "#/definitions/")) for part in parts
    )
    return nodes if elsewhere else parts


def _is_composed(node: Json) -> bool:
    """Whether one object may have to satisfy several schemas, which then must allow each other's keys."""
    tagged_union = "discriminator" in node  # its branches exclude each other by their tags
    return bool(
        node.keys() & {"not", "if"}
        or len(node.get("allOf", ())) + len(node.keys() & {"properties", "anyOf", "oneOf", "$ref"}) > 1
        or ("oneOf" in node and not tagged_union)
    )


def _lists_all_its_keys(node: Json) -> bool:
    properties = node.get("properties", {})
    return (
        bool(properties)
        and properties.keys() >= set(node.get("required", ()))
        and not node.keys() & {"patternProperties", "minProperties"}
    )
