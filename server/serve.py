"""Runs the server: binds the port, loads the engines, says what is served, and stops in order."""

import asyncio
import socket
from functools import partial
from typing import Any

import uvicorn

from engines.ensemble import Ensemble
from engines.loading import Loader
from engines.store import Store
from engines.worker import Worker
from server import banner
from server.app import create_app
from server.config import Config
from server.keys import Keys

GRACE_SECONDS = 10


def local_ensemble(config: Config, store: Store) -> Ensemble:
    workers: dict[str, Worker[Any, Any]] = {}
    # Chat sizes itself to the GPU memory that is free, so it takes its share last.
    for name, kind, settings in sorted(config.services(), key=lambda service: service[1] == "chat"):
        earlier = list(workers.values()) if kind == "chat" else []
        load = partial(Loader(kind, settings, store).load, before_gpu=partial(_wait_for, earlier))
        workers[name] = Worker(name, settings, load)
    chat = {address: workers.pop(f"chat {address}") for address in config.chat}
    return Ensemble(chat, **workers)


def _wait_for(workers: list[Worker[Any, Any]]) -> None:
    for worker in workers:
        worker.wait_until_loaded()


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_ = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise OSError(
            f"cannot listen on {host} port {port}: {error.strerror}. Change --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    def __init__(
        self, config: Config, ensemble: Ensemble, keys: Keys | None, key_for_shell: str | None
    ) -> None:
        super().__init__(
            uvicorn.Config(
                create_app(config.server, ensemble, keys),
                lifespan="off",
                ws="none",
                log_level="warning",
                server_header=False,
                timeout_keep_alive=75,  # longer than clients keep an idle connection, so they close first
                timeout_graceful_shutdown=2 * GRACE_SECONDS,
            )
        )
        self._ensemble = ensemble
        self._key_for_shell = key_for_shell

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        assert sockets
        await super().startup(sockets)
        for service in self._ensemble.by_name().values():
            service.start()
        self._announcing = asyncio.create_task(self._announce(_url(sockets[0])))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._announcing.cancel()
        closing = asyncio.create_task(super().shutdown(sockets))
        await asyncio.wait([closing], timeout=GRACE_SECONDS)
        # What is still running now gets its 503 or error event while the connection is open.
        await asyncio.gather(
            *(asyncio.to_thread(service.stop) for service in self._ensemble.by_name().values())
        )
        await closing

    async def _announce(self, url: str) -> None:
        print(f"Quintet is listening on {url}/v1 and loading its models.", flush=True)
        while any(service.status().state == "loading" for service in self._ensemble.by_name().values()):
            await asyncio.sleep(0.05)
        request = banner.first_request(self._ensemble, url, self._key_for_shell)
        print(f"\n{banner.service_table(self._ensemble)}\n\nTry it:\n\n{request}\n", flush=True)


def _url(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
