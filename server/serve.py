"""Runs the server: binds the port, loads the engines, says what is served, and stops in order."""

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from engines.ensemble import Ensemble
from server.app import create_app
from server.config import ConfigError, ServerSettings
from server.keys import Keys
from server.traffic import Traffic

CLOSING_SECONDS = 5
MOST_HEADER_BYTES = 64 * 1024


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path | None
    """None if it is in the certificate's file."""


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


def url_of(listener: socket.socket, scheme: str) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


class Server(uvicorn.Server):
    def __init__(
        self,
        settings: ServerSettings,
        ensemble: Ensemble,
        keys: Keys | None,
        tls: Tls | None = None,
        on_loaded: Callable[[], None] = lambda: None,
    ) -> None:
        self.refusal: str | None = None
        """Why it has stopped by itself."""
        self._services = ensemble.by_name().values()
        self._traffic = Traffic(settings)
        self._grace = settings.shutdown_grace
        self._on_loaded = on_loaded
        config = uvicorn.Config(
            create_app(settings, ensemble, keys, self._traffic),
            # httptools sets no limit on headers, and loses the body of a request that offers HTTP/2.
            http="h11",
            h11_max_incomplete_event_size=MOST_HEADER_BYTES,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than clients keep an idle connection, so they close first
            timeout_graceful_shutdown=CLOSING_SECONDS,
            ssl_certfile=tls.certificate if tls else None,
            ssl_keyfile=tls.key if tls else None,
        )
        try:
            config.load()
        except (ssl.SSLError, OSError) as error:
            raise ConfigError(f"--tls-cert and --tls-key should be a matching PEM pair: {error}") from None
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for service in self._services:
            service.start()
        self._loading = asyncio.create_task(self._await_loading())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The port stays open through the grace time, so that a new request is told why it is refused."""
        self._loading.cancel()
        self._traffic.draining = True
        with suppress(TimeoutError):
            async with asyncio.timeout(self._grace):
                await _until(lambda: self._traffic.idle or self.force_exit)
        self._traffic.cut_short()
        await asyncio.gather(*(asyncio.to_thread(service.stop) for service in self._services))
        await super().shutdown(sockets)

    async def _await_loading(self) -> None:
        await _until(lambda: self._fatal_failure() or not self._is_loading())
        if failure := self._fatal_failure():
            self.refusal, self.should_exit = failure, True
        else:
            self._on_loaded()

    def _is_loading(self) -> bool:
        return any(service.status().state == "loading" for service in self._services)

    def _fatal_failure(self) -> str | None:
        return next((status.reason for each in self._services if (status := each.status()).fatal), None)


async def _until(condition: Callable[[], object]) -> None:
    while not condition():
        await asyncio.sleep(0.05)
