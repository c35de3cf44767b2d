"""Generated and Pydantic schemas, answered by the small model, judged by an independent validator."""

import calendar
import datetime
import enum
import itertools
import json
import random
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal

import jsonschema
import pydantic
from pydantic import Field

from engines.chat.formats import FORMAT_PATTERNS
from tests.support import config_with, serving

WORDS = ("name", "size", "kind", "день", "is open", 'a"b', "items", "properties", "format", "type")


def generated(chance, depth=2):
    low = chance.randint(-50, 50)
    leaves = [
        {"type": "string", "minLength": chance.randint(0, 3), "maxLength": chance.randint(3, 12)},
        {
            "type": "string",
            "pattern": chance.choice([r"^[A-Z]{2}-\d{3}$", r"^(red|blue)!$", r"^[а-я]{2,4}$"]),
        },
        {"type": "string", "format": chance.choice(["date", "ipv4"])},
        {"type": "integer", "minimum": low, "exclusiveMaximum": low + chance.randint(1, 500)},
        {"type": "integer", "minimum": 0, "maximum": 99, "multipleOf": chance.choice([2, 5, 7])},
        {"type": "number", "exclusiveMinimum": low, "maximum": low + 1.5},
        {"type": ["boolean", "null"]},
        {"enum": [*chance.sample(WORDS, 2), low, None]},
        {"const": {"fixed": [low]}},
        {"$ref": "#/$defs/point"},
    ]
    if not depth or chance.random() < 0.2:
        return chance.choice(leaves)
    children = [generated(chance, depth - 1) for _ in range(chance.randint(1, 3))]
    properties = dict(zip(chance.sample(WORDS, len(children)), children, strict=True))
    required = [key for key in properties if chance.random() < 0.8]
    return chance.choice(
        [
            {"type": "object", "properties": properties, "required": required},
            {"type": "object", "properties": properties, "required": required, "additionalProperties": False},
            {"type": "array", "items": children[0], "minItems": 1, "maxItems": 2},
            {"type": "array", "prefixItems": children, "items": False, "minItems": len(children)},
            {"anyOf": children},
        ]
    )


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Cat(pydantic.BaseModel):
    species: Literal["cat"]
    lives: int = Field(ge=1, le=9)


class Dog(pydantic.BaseModel):
    species: Literal["dog"]
    good: bool


class Chain(pydantic.BaseModel):
    next: "Chain | None" = None


ANNOTATIONS = [
    *(bool, int, float, Colour, Cat, Chain, datetime.date, datetime.datetime, uuid.UUID),
    *(Literal["a", "b"], int | None, Cat | Dog, tuple[bool, Colour]),
    Annotated[str, Field(max_length=10)],
    Annotated[list[Dog], Field(max_length=2)],
    Annotated[dict[str, bool], Field(max_length=1)],
    Annotated[Cat | Dog, Field(discriminator="species")],
]


def from_pydantic(chance):
    names = chance.sample(["title", "count", "pet", "when", "detail"], chance.randint(1, 3))
    return pydantic.create_model(
        "Made", **{name: (chance.choice(ANNOTATIONS), ...) for name in names}
    ).model_json_schema()


def test_the_date_pattern_allows_exactly_the_days_that_exist():
    years = (0, 1, 4, 100, 400, 1900, 1996, 2000, 2023, 2024, 2100, 9999)
    for year, month, day in itertools.product(years, range(14), range(33)):
        exists = year > 0 and 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]
        assert bool(re.match(FORMAT_PATTERNS["date"], f"{year:04}-{month:02}-{day:02}")) == exists


def test_no_finished_reply_to_200_schemas_is_invalid():
    chance = random.Random(0)
    point = {"type": "object", "properties": {"x": {"enum": [0, 1]}}, "required": ["x"]}
    schemas = {}
    while len(schemas) < 200:
        schema = (
            from_pydantic(chance) if len(schemas) % 2 else generated(chance) | {"$defs": {"point": point}}
        )
        schemas[json.dumps(schema)] = schema

    def answer(schema):
        [choice] = clients.sdk.chat.completions.create(
            model="my/local",
            messages=[{"role": "user", "content": "Make up an example."}],
            response_format={"type": "json_schema", "json_schema": {"name": "example", "schema": schema}},
            max_tokens=150,
            seed=0,
        ).choices
        if choice.finish_reason == "stop":
            jsonschema.validate(
                json.loads(choice.message.content), schema, format_checker=jsonschema.FormatChecker()
            )
        return choice.finish_reason

    with serving(config_with(chat={"slots": 8})) as clients, ThreadPoolExecutor(8) as pool:
        finished = list(pool.map(answer, schemas.values())).count("stop")
    print(f"{finished} of 200 replies finished")
    assert finished >= 170  # the rest run on in a number or a recursion that the schema does not bound
