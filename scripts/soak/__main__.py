"""Overloads `quintet serve --small` on loopback, and checks each claim about overload. Needs espeak-ng."""

import argparse
import resource
import sys
import tempfile
from pathlib import Path

from scripts.benchmark.server import Failure
from scripts.soak.claims import CLAIMS
from scripts.soak.run import SETTINGS, soak
from scripts.soak.server import Quintet

OPEN_FILES = 8192  # a socket for each client, here and in the server


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.soak", description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="of overload (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="of the traffic (default: %(default)s)")
    arguments = parser.parse_args()
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(OPEN_FILES, hard)), hard))

    try:
        with tempfile.TemporaryDirectory() as folder, Quintet(Path(folder), settings=SETTINGS) as server:
            print(f"Measuring capacity, then overloading for {arguments.seconds:g} s.", flush=True)
            seen = soak(server, arguments.seconds, arguments.seed)
    except Failure as failure:
        sys.exit(f"The server {failure}")
    findings = {claim: claim(seen) for claim in CLAIMS}
    for claim, (holds, figures) in findings.items():
        print(f"{'ok' if holds else 'BROKEN':7}{claim.__doc__}\n{'':7}  {figures}")
    sys.exit(not all(holds for holds, _ in findings.values()))


if __name__ == "__main__":
    main()
