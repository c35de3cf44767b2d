"""A client that holds every exchange against the server's own /openapi.json."""

import json
from fnmatch import fnmatch

import jsonschema

from tests.support import OFF_SPEC


def events_of(response):
    """Each event's data, less the closing [DONE]."""
    lines = response.text.split("\n")
    return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: {")]


class Documented:
    def __init__(self, clients):
        self._http = clients.http
        self.document = clients.http.get("/openapi.json").json()
        self.checked = set()
        # Closed, so that a field that the document leaves out is a failure too.
        schemas = self.document["components"]["schemas"]
        self._closed = {name: {"additionalProperties": False} | schema for name, schema in schemas.items()}

    def request(self, method, path, **options):
        response = self._http.request(method, path, extensions=OFF_SPEC, **options)
        paths = self.document["paths"]
        [template] = [each for each in paths if fnmatch(path, each.format(model="*"))]
        operation = paths[template][method.lower()]
        if response.is_success:
            self.checked.add(operation["operationId"])
            if "json" in options:
                self._fits(options["json"], operation["requestBody"]["content"]["application/json"])
        expected = operation["responses"][str(response.status_code)]
        if "$ref" in expected:
            expected = self.document["components"]["responses"][expected["$ref"].rpartition("/")[2]]
        media_type = response.headers["content-type"].partition(";")[0]
        read = {"application/json": lambda _: [response.json()], "text/event-stream": events_of}
        values = read[media_type](response) if media_type in read else [response.text]
        assert values
        for value in values:
            self._fits(value, expected["content"][media_type])
        return response

    def _fits(self, value, content):
        schema = content["schema"] | {"components": {"schemas": self._closed}}
        jsonschema.Draft202012Validator(schema).validate(value)
