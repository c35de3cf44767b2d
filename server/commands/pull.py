"""`quintet pull`."""

import argparse
import sys

from engines.errors import LoadError
from engines.loading import Loader
from server.commands.flags import configured
from server.config import model_store


def run(arguments: argparse.Namespace) -> None:
    store = model_store()
    failed = False
    for name, kind, settings in configured(arguments).services():
        if settings.enabled:
            try:
                print(f"{name}: {Loader(kind, settings, store).pull()} is ready")
            except LoadError as error:
                print(f"{name}: {error}", file=sys.stderr)
                failed = True
    sys.exit(int(failed))
