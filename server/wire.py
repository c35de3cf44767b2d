"""Reading request bodies and writing JSON, for all routes."""

import asyncio
import binascii
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from starlette.requests import Request
from starlette.responses import Response

from engines.errors import InvalidInput
from server.errors import describe_invalid

MEBIBYTE = 2**20
MAX_FILE_BYTES = 23 * MEBIBYTE
DEEPEST_JSON = 64
# Parsing holds the GIL, and a value, or a complaint about one, takes 100 times the bytes that it came in.
MOST_JSON_MARKS = 200_000
PARSE_INLINE_BYTES = 64 * 1024  # below this, the hop to a thread costs more than the parsing

DATA_URL_PREFIX = re.compile(r"\s*data:[^,]{0,200},")
URL_SAFE_TO_STANDARD = bytes.maketrans(b"-_", b"+/")


class Body(BaseModel):
    """A JSON request, or an object inside one. Unknown fields are ignored."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, fields: Any) -> Any:
        """SDKs write null for a field that is not set, and some languages write 5.0 for 5."""
        if not isinstance(fields, dict):
            return fields
        return {
            key: int(value) if isinstance(value, float) and value.is_integer() else value
            for key, value in fields.items()
            if value is not None
        }


def _shallow(value: Any, levels: int = DEEPEST_JSON) -> Any:
    """Schemas, templates and grammars are all walked recursively."""
    if isinstance(value, dict | list):
        if not levels:
            raise ValueError(f"is nested more than {DEEPEST_JSON} levels deep")
        for item in value.values() if isinstance(value, dict) else value:
            _shallow(item, levels - 1)
    return value


JsonObject = Annotated[dict[str, Any], BeforeValidator(_shallow)]
BodyT = TypeVar("BodyT", bound=Body)


async def read_json(request: Request, shape: type[BodyT]) -> BodyT:
    raw = await request.body()
    if len(raw) < PARSE_INLINE_BYTES:
        return _parse(raw, shape)
    return await asyncio.to_thread(_parse, raw, shape)


def validate(fields: object, shape: type[BodyT], *, strict: bool = True) -> BodyT:
    """`strict=False` is for forms, where numbers and booleans are strings."""
    try:
        return shape.model_validate(fields, strict=strict)
    except ValidationError as error:
        raise InvalidInput(describe_invalid(error)) from None


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(
        orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json"
    )


def decode_file(value: object) -> bytes:
    """A validator for a file in base64, as tools write it: wrapped, unpadded, URL-safe or a data URL."""
    if not isinstance(value, str):
        raise ValueError("should be a base64 string")
    prefix = DATA_URL_PREFIX.match(value)
    letters = (
        value[prefix.end() if prefix else 0 :]
        .encode()
        .translate(URL_SAFE_TO_STANDARD, b" \t\r\n")
        .rstrip(b"=")
    )
    try:
        return check_file_size(binascii.a2b_base64(letters + b"=" * (-len(letters) % 4), strict_mode=True))
    except binascii.Error:
        raise ValueError(
            "is not valid base64; send the file's content, since URLs are never fetched"
        ) from None


def check_file_size(content: bytes) -> bytes:
    if not content:
        raise ValueError("the file is empty")
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(
            f"the file is {len(content):,} bytes; the limit is 23 MiB ({MAX_FILE_BYTES:,} bytes)"
        )
    return content


def _parse(raw: bytes, shape: type[BodyT]) -> BodyT:
    if sum(map(raw.count, b",[{")) > MOST_JSON_MARKS:  # in strings too: tool calls' arguments are parsed
        raise InvalidInput(f"the body has over {MOST_JSON_MARKS:,} commas and opening brackets, the limit")
    try:
        fields = orjson.loads(
            raw.removeprefix(b"\xef\xbb\xbf")
        )  # Windows tools save JSON with a byte order mark
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"the body is not valid JSON in UTF-8: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidInput("the body should be a JSON object")
    return validate(fields, shape)
