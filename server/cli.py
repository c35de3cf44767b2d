"""The `quintet` command."""

import argparse
import logging
import sys
from importlib.metadata import version
from pathlib import Path

from tqdm import tqdm

from engines import hardware
from engines.errors import LoadError
from engines.loading import Loader
from server import banner, keys
from server.access import is_loopback
from server.config import Config, ConfigError, home, load_config, model_store
from server.serve import Server, listen, local_ensemble


class AboveBars(logging.Handler):
    """Writes to standard error without breaking the progress bars there."""

    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), sys.stderr)


def main() -> None:
    arguments = _parser().parse_args()
    for package in ("engines", "server"):
        logger = logging.getLogger(package)
        logger.addHandler(AboveBars())
        logger.setLevel(logging.DEBUG if arguments.verbose else logging.INFO)
        logger.propagate = False  # some libraries give the root logger a handler of their own
    try:
        arguments.run(arguments)
    except (ConfigError, OSError) as error:
        sys.exit(f"quintet: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def serve(arguments: argparse.Namespace) -> None:
    config = _config(arguments, key_concurrency=arguments.key_concurrency)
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


def pull(arguments: argparse.Namespace) -> None:
    store = model_store()
    failed = False
    for name, kind, settings in _config(arguments).services():
        if settings.enabled:
            try:
                print(f"{name}: {Loader(kind, settings, store).pull()} is ready")
            except LoadError as error:
                print(f"{name}: {error}", file=sys.stderr)
                failed = True
    sys.exit(int(failed))


def _config(arguments: argparse.Namespace, key_concurrency: int | None = None) -> Config:
    return load_config(
        arguments.config,
        small=arguments.small,
        chat_model=arguments.chat_model,
        device=arguments.device,
        key_concurrency=key_concurrency,
    )


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("should be a number from 0 to 65535")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    models = argparse.ArgumentParser(add_help=False)
    models.add_argument(
        "--config", type=Path, metavar="FILE", help="a TOML file that overrides built-in settings"
    )
    models.add_argument("--small", action="store_true", help="use the small models")
    models.add_argument(
        "--chat-model", metavar="PATH_OR_REPO", help="a .gguf file, or a repository[:quantisation]"
    )
    models.add_argument("--device", choices=["auto", "cpu", "cuda"], help="where models run (default: auto)")
    models.add_argument("--verbose", action="store_true", help="log details of loading")

    parser = argparse.ArgumentParser(prog="quintet", description="Five inference services behind one /v1.")
    parser.add_argument("--version", action="version", version=f"quintet {version('quintet-server')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    serving = commands.add_parser("serve", parents=[models], help="run the server", allow_abbrev=False)
    serving.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    serving.add_argument("--port", type=_port, default=8000, help="port to listen on (default: %(default)s)")
    serving.add_argument(
        "--key-concurrency", type=int, metavar="N", help="requests at once per key (default: 4)"
    )
    serving.add_argument("--no-auth", action="store_true", help="ask for no key; loopback only")
    serving.set_defaults(run=serve)

    pulling = commands.add_parser("pull", parents=[models], help="fetch and convert the models, and exit")
    pulling.set_defaults(run=pull)
    return parser
