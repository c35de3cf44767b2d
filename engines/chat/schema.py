"""Readies a caller's JSON schema for llguidance. Every change keeps its output valid under the original."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from engines.chat.types import Json

ONE_SCHEMA = ("items", "additionalItems", "additionalProperties", "contains", "propertyNames", "not")
SCHEMA_LISTS = ("items", "prefixItems", "anyOf", "oneOf", "allOf")
SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")

# llguidance's own dates allow the year 0, any 29 February and leap seconds, which parsers then refuse.
_YEAR = "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_LEAP_YEAR = "([0-9]{2}(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)"
_DAY = "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_DATE = f"({_YEAR}-{_DAY}|{_LEAP_YEAR}-02-29)"
_CLOCK = "([01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"{_CLOCK}:[0-5][0-9](\.[0-9]{{1,6}})?(Z|[+-]{_CLOCK})"
FORMAT_PATTERNS = {"date": f"^{_DATE}$", "time": f"^{_TIME}$", "date-time": f"^{_DATE}T{_TIME}$"}
# Any other format is only an annotation, but llguidance would refuse it.
BUILT_IN_FORMATS = ("duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid")

# Fixed separators let a grammar force whole runs of tokens, and leave no way to loop on white space.
LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def enforceable(schema: Json, *, lenient: bool = False) -> Json:
    """`lenient` skips the keywords that llguidance cannot enforce, where it would otherwise refuse."""
    schema = deepcopy(schema)
    nodes = list(subschemas(schema))
    composed = any(_is_composed(node) for node in nodes)
    for node in nodes:
        if node.get("format") not in BUILT_IN_FORMATS:
            pattern = FORMAT_PATTERNS.get(str(node.pop("format", None)))
            if pattern and isinstance(node.setdefault("allOf", []), list):
                node["allOf"].append({"pattern": pattern})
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
    tagged_union = "discriminator" in node  # its branches exclude each other by their tags
    return bool(
        node.keys() & {"allOf", "not", "if"}
        or ("oneOf" in node and not tagged_union)
        or ("properties" in node and node.keys() & {"anyOf", "oneOf", "$ref"})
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
