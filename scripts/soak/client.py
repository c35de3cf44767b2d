"""One request on a connection of its own, from a client that may dawdle or leave."""

import asyncio
import json
import math
import socket
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import h11

from scripts.soak.errands import PATHS, Errand

RIGHT, LEFT = "right", "left"
LONGEST_WAIT = 360  # seconds; past the server's own deadline
SLOW_PIECES = 20
SMALL_WINDOW = 1024  # bytes that a slow reader's socket takes before the server has to wait
PIECE = 2**18


@dataclass(frozen=True)
class Manner:
    patience: float | None = None
    """Seconds after which the client leaves."""
    upload_seconds: float = 0
    read_seconds: float = 0

    @property
    def is_prompt(self) -> bool:
        return not (self.upload_seconds or self.read_seconds)


@dataclass
class Visit:
    service: str
    caller: str
    manner: Manner
    size: int
    began: float = field(default_factory=time.monotonic)
    ended: float = math.inf
    status: int | None = None
    outcome: str = ""
    """RIGHT, LEFT, an error's code, or what went wrong."""
    retry_after: int | None = None


async def visit(address: tuple[str, int], caller: str, key: str, errand: Errand, manner: Manner) -> Visit:
    record = Visit(errand.service, caller, manner, len(errand.body))
    try:
        async with asyncio.timeout(record.manner.patience or LONGEST_WAIT):
            body = await _exchange(address, key, errand, record)
        record.outcome = judge(errand, body)
    except TimeoutError:
        record.outcome = LEFT if record.manner.patience else "no end"
    except (OSError, h11.ProtocolError) as error:
        record.outcome = f"broken connection ({type(error).__name__})"
    record.ended = time.monotonic()
    return record


async def _exchange(address: tuple[str, int], key: str, errand: Errand, record: Visit) -> bytes:
    loop, protocol, body = asyncio.get_running_loop(), h11.Connection(h11.CLIENT), b""
    headers = [
        ("Host", address[0]),
        ("Authorization", f"Bearer {key}"),
        ("Content-Type", errand.content_type),
        ("Content-Length", str(len(errand.body))),
    ]
    head = protocol.send(h11.Request(method="POST", target=PATHS[errand.service], headers=headers))
    pause = record.manner.read_seconds / SLOW_PIECES
    with socket.socket() as connection:
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if pause:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SMALL_WINDOW)
        await loop.sock_connect(connection, address)
        await loop.sock_sendall(connection, head)
        # A refusal may come before the body is whole.
        upload = asyncio.create_task(_upload(connection, errand.body, record.manner.upload_seconds))
        try:
            while not isinstance(event := protocol.next_event(), h11.EndOfMessage):
                if isinstance(event, h11.Response):
                    record.status = event.status_code
                    record.retry_after = int(dict(event.headers).get(b"retry-after", 0)) or None
                elif isinstance(event, h11.Data):
                    body += event.data
                else:
                    slow = time.monotonic() < record.began + record.manner.read_seconds
                    protocol.receive_data(await loop.sock_recv(connection, 16 if slow else PIECE))
                    await asyncio.sleep(pause if slow else 0)
        finally:
            upload.cancel()
            await asyncio.wait([upload])
    return body


async def _upload(connection: socket.socket, body: bytes, seconds: float) -> None:
    piece = math.ceil(len(body) / SLOW_PIECES) if seconds else PIECE
    with suppress(ConnectionError):  # the reader finds out why
        for start in range(0, len(body), piece):
            await asyncio.sleep(seconds / SLOW_PIECES)
            await asyncio.get_running_loop().sock_sendall(connection, memoryview(body)[start : start + piece])


def judge(errand: Errand, body: bytes) -> str:
    try:
        answer = _events(body) if body.endswith(b"data: [DONE]\n\n") else json.loads(body)
        last = answer[-1] if isinstance(answer, list) else answer
        if "error" in last:
            return str(last["error"]["code"])
        return RIGHT if errand.is_answer(answer) else "wrong answer"
    except (ValueError, LookupError, TypeError):
        return "malformed answer"


def _events(stream: bytes) -> list[Any]:
    return [
        json.loads(line.removeprefix(b"data: "))
        for line in stream.splitlines()
        if line.startswith(b"data: {")
    ]
