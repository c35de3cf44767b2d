"""A tool's schema, seen argument by argument."""

import json
from typing import Any

from engines.chat.schema import enforceable, subschemas
from engines.chat.types import Json, Tool

ACROSS_ARGUMENTS = {"$ref", "allOf", "anyOf", "oneOf", "not", "if", "patternProperties", "propertyNames"}
ACROSS_ARGUMENTS |= {
    "minProperties",
    "maxProperties",
    "dependentRequired",
    "dependentSchemas",
    "enum",
    "const",
}


class Parameters:
    def __init__(self, tool: Tool) -> None:
        schema = tool.parameters or {"properties": {}}
        self.root = enforceable(schema | {"type": "object"}, lenient=not tool.strict)
        if "properties" in schema and not any(
            map(self.root.get, ("properties", "required", *ACROSS_ARGUMENTS))
        ):
            self.root.setdefault("additionalProperties", False)  # a tool that takes no arguments

    def resolve(self, schema: Any) -> Json:
        """Follows a reference to one of the root's definitions."""
        if not isinstance(schema, dict):
            return {} if schema else {"enum": []}
        match str(schema.get("$ref")).split("/"):
            case ["#", "$defs" | "definitions" as group, name] if isinstance(
                target := self.root.get(group, {}).get(name), dict
            ):
                return target | {key: value for key, value in schema.items() if key != "$ref"}
        return schema

    def standalone(self, schema: Any) -> Json:
        """One argument's schema. If it has references, the root goes with it for them to point into."""
        alone: Json = {"anyOf": [schema]}
        if any("$ref" in node for node in subschemas(schema)):
            alone = json.loads(json.dumps(alone | {"$defs": {"root": self.root}}))
            for node in subschemas(alone):
                if str(node.get("$ref")).startswith("#"):
                    node["$ref"] = "#/$defs/root" + node["$ref"][1:]
        return alone | {"x-guidance": self.root["x-guidance"]}
