"""`quintet serve`."""

import argparse

from engines import hardware
from server import banner, keys
from server.access import is_loopback
from server.commands.flags import configured
from server.config import ConfigError, home, model_store
from server.serve import Server, listen, local_ensemble


def run(arguments: argparse.Namespace) -> None:
    config = configured(arguments, key_concurrency=arguments.key_concurrency)
    wants_cuda = any(settings.enabled and settings.device == "cuda" for *_, settings in config.services())
    if wants_cuda and not hardware.gpu_count():
        raise ConfigError(
            "device is cuda, but no CUDA GPU is visible. Check the driver, or use --device cpu."
        )
    if arguments.no_auth and not is_loopback(arguments.host):
        raise ConfigError(f"--no-auth works only on a loopback address, and {arguments.host} is not one")
    listener = listen(arguments.host, arguments.port)
    ensemble = local_ensemble(config, model_store())
    if arguments.no_auth:
        server = Server(config, ensemble, keys=None, key_for_shell=None)
    else:
        given = keys.key_from_environment()
        key = given or keys.stored_key(home())
        for_shell = banner.key_for_shell(key, None if given else keys.key_file(home()))
        server = Server(config, ensemble, keys.Keys(key), for_shell)
    server.run([listener])
