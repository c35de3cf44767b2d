"""The `quintet` command. It imports a verb's code only after parsing, so that `--help` answers at once."""

import argparse
import importlib
import sys
from importlib.metadata import version
from pathlib import Path


def main() -> None:
    arguments = parser().parse_args()
    try:
        from server.commands.console import run_and_exit

        verb = importlib.import_module(f"server.commands.{arguments.command}")
        run_and_exit(lambda: verb.run(arguments), arguments.verbose)
    except KeyboardInterrupt:
        sys.exit(130)


def parser() -> argparse.ArgumentParser:
    quintet = argparse.ArgumentParser(prog="quintet", description="Five inference services behind one /v1.")
    quintet.add_argument("--version", action="version", version=f"quintet {version('quintet-server')}")
    quintet.set_defaults(verbose=False)
    commands = quintet.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose, groups in (
        ("serve", "run the server", (_model_flags, _serve_flags)),
        ("pull", "fetch and convert the models, and exit", (_model_flags, _pull_flags)),
        ("models", "list the models, or remove unused ones", (_model_flags, _prune_flags)),
        ("doctor", "check the machine and the libraries, and try each engine", (_model_flags,)),
        ("key", "add, list and revoke API keys", (_key_actions,)),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        for add_to in groups:
            add_to(command)
    return quintet


def _model_flags(command: argparse.ArgumentParser) -> None:
    flag = command.add_argument_group("choice of models").add_argument
    flag("--config", type=Path, metavar="FILE", help="a TOML file that overrides built-in settings")
    flag("--small", action="store_true", help="use the small models")
    flag("--chat-model", metavar="PATH_OR_REPO", help="a .gguf file, or a repository[:quantisation]")
    flag("--device", metavar="auto|cpu|cuda[:N]", help="where models run (default: auto)")
    command.add_argument("--verbose", action="store_true", help="log details of loading")


def _serve_flags(command: argparse.ArgumentParser) -> None:
    flag = command.add_argument
    flag("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    flag("--port", type=_port, default=8000, help="port to listen on (default: %(default)s)")
    flag("--key-concurrency", type=int, metavar="N", help="requests at once per key (default: 4)")
    flag("--no-auth", action="store_true", help="ask for no key; loopback only")
    flag("--tls-cert", type=Path, metavar="FILE", help="serve HTTPS with this PEM certificate chain")
    flag("--tls-key", type=Path, metavar="FILE", help="the certificate's private key")
    flag("--pool", metavar="NAME", help="run each service as copies on Ray, and serve chat as NAME/<model>")
    flag("--ray-address", metavar="ADDRESS", help="join this Ray cluster (HOST:PORT), and start no local one")
    flag("--quiet", action="store_true", help="log no line per request")


def _pull_flags(command: argparse.ArgumentParser) -> None:
    purpose = "also copy them there, to be the QUINTET_HOME of a machine with no network"
    command.add_argument("--to", type=Path, metavar="FOLDER", help=purpose)


def _prune_flags(command: argparse.ArgumentParser) -> None:
    flag = command.add_argument
    flag(
        "--prune",
        nargs="*",
        metavar="MODEL",
        help="remove what this configuration does not use, or only these",
    )
    flag("--yes", action="store_true", help="do not ask before removing")


def _key_actions(command: argparse.ArgumentParser) -> None:
    actions = command.add_subparsers(dest="action", required=True, metavar="ACTION")
    flag = actions.add_parser("add", help="make a key, and print it once", allow_abbrev=False).add_argument
    flag("name", metavar="NAME", help="who or what the key is for")
    flag("--concurrency", type=int, metavar="N", help="requests at once (default: the server's)")
    flag(
        "--model",
        dest="models",
        action="append",
        metavar="ADDRESS",
        help="a chat address that the key may call; repeat for more (default: all)",
    )
    flag("--no-unshielded", dest="unshielded", action="store_false", help="refuse unshielded models")
    flag("--offline-model", metavar="ADDRESS", help="the address that answers when the one asked for is down")
    actions.add_parser("list", help="show the keys' names and limits")
    actions.add_parser("revoke", help="end a key's access at once").add_argument("name", metavar="NAME")


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("should be a number from 0 to 65535")
    return int(text)
