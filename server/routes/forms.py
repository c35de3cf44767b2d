"""Reading multipart forms."""

from collections.abc import Container
from typing import Any

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from engines.errors import InvalidInput

MAX_FIELDS = 64


class InMemoryParser(MultiPartParser):
    spool_max_size = 0  # no size at which an upload moves to disk; the guard bounds the body


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def read_form(request: Request, lists: Container[str]) -> dict[str, Any]:
    """Text as str and the one file as bytes. A field left blank is not set; a list is `name` or `name[]`."""
    parser = InMemoryParser(request.headers, request.stream(), max_files=1, max_fields=MAX_FIELDS)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise InvalidInput(f"the body is not a usable multipart form: {error.message}") from None
    fields: dict[str, Any] = {}
    for key, value in form.multi_items():
        name = key.removesuffix("[]")
        if isinstance(value, UploadFile):
            fields[name] = await value.read()
        elif value and name in lists:
            fields.setdefault(name, []).append(value)
        elif value:
            fields[name] = value
    await form.close()
    return fields
