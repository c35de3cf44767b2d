"""GET /openapi.json: the route table, and the types that its endpoints name, as OpenAPI 3.1."""

from collections.abc import Sequence
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from engines.chat.types import Json
from server.access import OPEN_PATHS
from server.errors import STATUS_AND_CODE, ErrorAnswer
from server.operation import Operation, operation_of
from server.wire import json_response

Schemas = dict[Any, Json]
"""By type."""

DESCRIPTION = (
    "Chat, embeddings, speech to text, OCR and translation. "
    "In a request, null for an optional field means that it is not set."
)
ERRORS = {
    status: [code for other, code in STATUS_AND_CODE.values() if other == status]
    for status in HTTPStatus
    if status in dict(STATUS_AND_CODE.values())
}


class Untitled(GenerateJsonSchema):
    """A field's title would only repeat its name."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def route(routes: Sequence[BaseRoute]) -> Route:
    """The document is made on first use, from what `routes` holds by then."""

    @Operation(name="getOpenApi", summary="This document", gives=Json)
    def serve(request: Request) -> Response:
        return json_response(made())

    made = cache(lambda: document(routes))
    return Route("/openapi.json", serve)


def document(routes: Sequence[BaseRoute]) -> Json:
    described = [
        (route, operation)
        for route in routes
        if isinstance(route, Route) and (operation := operation_of(route.endpoint))
    ]
    schemas, components = _schemas([operation for _, operation in described])
    paths: Json = {}
    for each, operation in described:
        for method in (each.methods or set()) - {"HEAD"}:
            paths.setdefault(each.path_format, {})[method.lower()] = _operation(each, operation, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Quintet", "version": version("quintet-server"), "description": DESCRIPTION},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {status.name: _error(status, schemas) for status in ERRORS},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _schemas(operations: list[Operation]) -> tuple[Schemas, Json]:
    """Each type's schema, and the named ones that those refer to."""
    shapes = [shape for each in operations for shape in (each.takes, each.form, each.gives, each.events)]
    schemas, definitions = TypeAdapter.json_schemas(
        [(shape, "validation", TypeAdapter(shape)) for shape in (*filter(None, shapes), ErrorAnswer)],
        ref_template="#/components/schemas/{model}",
        schema_generator=Untitled,
    )
    return {shape: schema for (shape, _), schema in schemas.items()}, definitions["$defs"]


def _operation(route: Route, operation: Operation, schemas: Schemas) -> Json:
    def content(shapes: Json) -> Json:
        return {media_type: {"schema": schemas[shape]} for media_type, shape in shapes.items() if shape}

    answers = content({"application/json": operation.gives, "text/event-stream": operation.events})
    if operation.text:
        answers["text/plain"] = {"schema": {"type": "string"}}
    described: Json = {
        "operationId": operation.name,
        "summary": operation.summary,
        "parameters": [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            for name in route.param_convertors
        ],
        "responses": {
            str(status): {"description": HTTPStatus(status).phrase, "content": answers}
            for status in operation.statuses
        },
    }
    if bodies := content({"application/json": operation.takes, "multipart/form-data": operation.form}):
        described["requestBody"] = {"required": True, "content": bodies}
    if route.path in OPEN_PATHS:
        described["security"] = []
        return described
    for status in ERRORS:
        if bodies or status == 401 or (route.param_convertors and status in (403, 404)):
            described["responses"][str(status.value)] = {"$ref": f"#/components/responses/{status.name}"}
    return described


def _error(status: HTTPStatus, schemas: Schemas) -> Json:
    error: Json = {
        "description": "With the code " + " or ".join(ERRORS[status]),
        "content": {"application/json": {"schema": schemas[ErrorAnswer]}},
    }
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        error["headers"] = {"Retry-After": {"description": "In seconds", "schema": {"type": "integer"}}}
    return error
