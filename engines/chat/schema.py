"""Readies a caller's JSON schema for llguidance. Every change keeps its output valid under the original."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from engines.chat.types import Json

ONE_SCHEMA = (
    "items",
    "additionalItems",
    "additionalProperties",
    "contains",
    "propertyNames",
    "not",
    "if",
    "then",
    "else",
)
SCHEMA_LISTS = ("items", "prefixItems", "anyOf", "oneOf", "allOf")
SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")

# Any other format is only an annotation, but llguidance would refuse it.
ENFORCED_FORMATS = (
    "date",
    "date-time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "time",
    "uri",
    "uuid",
)

# Fixed separators let a grammar force whole runs of tokens, and leave no way to loop on white space.
LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def enforceable(schema: Json, *, lenient: bool = False) -> Json:
    """`lenient` skips the keywords that llguidance cannot enforce, where it would otherwise refuse."""
    schema = deepcopy(schema)
    nodes = list(subschemas(schema))
    composed = any(_is_composed(node) for node in nodes)
    for node in nodes:
        if node.get("format") not in ENFORCED_FORMATS:
            node.pop("format", None)
        if node.get("propertyNames") == {"type": "string"}:
            del node["propertyNames"]
        if node.get("uniqueItems") is False:
            del node["uniqueItems"]
        if not composed and _lists_all_its_keys(node):
            node.setdefault("additionalProperties", False)  # or a model may go on inventing keys
    return schema | {"x-guidance": LAYOUT | {"lenient": lenient, "coerce_one_of": lenient}}


def subschemas(schema: Any) -> Iterator[Json]:
    if not isinstance(schema, dict):
        return
    yield schema
    children = [schema.get(key) for key in ONE_SCHEMA]
    children += [child for key in SCHEMA_LISTS if isinstance(schema.get(key), list) for child in schema[key]]
    children += [
        child for key in SCHEMA_MAPS if isinstance(schema.get(key), dict) for child in schema[key].values()
    ]
    for child in children:
        yield from subschemas(child)


def _is_composed(node: Json) -> bool:
    """Whether one object may have to satisfy several schemas, which then must allow each other's keys."""
    return bool(
        node.keys() & {"allOf", "oneOf", "not", "if"}
        or ("properties" in node and node.keys() & {"anyOf", "$ref"})
    )


def _lists_all_its_keys(node: Json) -> bool:
    properties, required = node.get("properties"), node.get("required", [])
    return (
        isinstance(properties, dict)
        and bool(properties)
        and isinstance(required, list)
        and all(isinstance(key, str) and key in properties for key in required)
        and not node.keys() & {"patternProperties", "minProperties"}
    )
