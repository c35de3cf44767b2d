"""`quintet doctor`."""

import argparse
import sys
from collections.abc import Iterator

from server.commands import machine
from server.commands.findings import Finding
from server.commands.flags import configured
from server.commands.trial import try_service
from server.config import Config


def run(arguments: argparse.Namespace) -> None:
    failed = False
    for finding in _examine(configured(arguments)):
        print(finding, flush=True)
        failed |= finding.verdict == "FAIL"
    sys.exit(int(failed))


def _examine(config: Config) -> Iterator[Finding]:
    yield machine.processor()
    yield machine.gpus(required=config.requires_cuda)
    yield machine.storage()
    yield machine.libraries()
    for name, kind, settings in config.services():
        yield try_service(name, kind, settings) if settings.enabled else Finding("ok", name, "switched off")
