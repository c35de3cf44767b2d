"""HTTP written by hand, since no client library will lie about a length or leave a body open."""

import json
import socket
from contextlib import suppress
from http.client import HTTPResponse

from scripts.benchmark.server import KEY

PATIENCE = 120  # seconds; only so that a server that never answers fails the test


def head(path, headers, key=KEY):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {key}"]
    return "\r\n".join([*lines, *(f"{name}: {value}" for name, value in headers.items()), "", ""]).encode()


def opened(server, *pieces):
    connection = socket.create_connection(server.address, PATIENCE)
    with suppress(ConnectionError):  # a refusal need not wait for the rest
        for piece in pieces:
            connection.sendall(piece)
    return connection


def posted(server, path, body, headers=None, key=KEY):
    """The open connection. `body` is bytes, or a value for JSON."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return opened(server, head(path, {"Content-Length": len(body), **(headers or {})}, key), body)


def response(connection):
    answer = HTTPResponse(connection)
    answer.begin()
    return answer


def answer(connection):
    """The status and the text. Closes the connection."""
    with connection, response(connection) as received:
        return received.status, received.read().decode()


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)
