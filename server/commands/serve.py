"""`quintet serve`."""

import argparse
import logging
import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext

from engines import hardware
from engines.ensemble import Ensemble
from server import banner, journal
from server.access import is_loopback
from server.commands.flags import as_typed, configured
from server.config import Config, ConfigError, home, model_store
from server.key_file import OWNER_FILE, owner_key
from server.keys import KEY_VARIABLE, Keys
from server.local import local_ensemble
from server.serve import Server, Tls, listen, url_of


def run(arguments: argparse.Namespace) -> None:
    config = configured(arguments, key_concurrency=arguments.key_concurrency)
    _check(arguments, config)
    listener = listen(arguments.host, arguments.port)
    tls = Tls(arguments.tls_cert, arguments.tls_key) if arguments.tls_cert else None
    url = url_of(listener, "https" if tls else "http")
    key = None if arguments.no_auth else _owner_key()
    keys = Keys(key.secret, home()) if key else None

    # Having stopped, uvicorn raises the signal again. By default that would skip all clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if arguments.quiet:
        journal.logger.setLevel(logging.WARNING)
    with _ensemble(arguments, config) as ensemble:

        def announce() -> None:
            print(banner.loaded(ensemble, url, key, as_typed(arguments)), flush=True)

        server = Server(config.server, ensemble, keys, tls, announce)
        print(banner.listening(url, keys), flush=True)
        server.run([listener])
    if server.refusal:
        raise ConfigError(server.refusal)


def _check(arguments: argparse.Namespace, config: Config) -> None:
    if arguments.no_auth and not is_loopback(arguments.host):
        raise ConfigError(f"--no-auth works only on a loopback address, and {arguments.host} is not one")
    if arguments.tls_key and not arguments.tls_cert:
        raise ConfigError("--tls-key needs --tls-cert")
    if arguments.ray_address and not arguments.pool:
        raise ConfigError("--ray-address needs --pool")
    if config.requires_cuda and not arguments.ray_address and not hardware.gpu_count():
        raise ConfigError(
            "device is cuda, but no CUDA GPU is visible. Check the driver, or use --device cpu."
        )


def _owner_key() -> banner.OwnerKey:
    if given := os.environ.get(KEY_VARIABLE, "").strip():
        return banner.OwnerKey(given, file=None)
    return banner.OwnerKey(owner_key(home()), home() / OWNER_FILE)


def _ensemble(arguments: argparse.Namespace, config: Config) -> AbstractContextManager[Ensemble]:
    if arguments.pool:
        from server.pool import pool_ensemble

        return pool_ensemble(config, model_store(), arguments.pool, arguments.ray_address)
    return nullcontext(local_ensemble(config, model_store()))
