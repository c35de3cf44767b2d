"""Usage: python -m scripts.quality [--url URL] [--data FOLDER] [SERVICE ...]

Each service's module has `measure(client, data, loaded)`, which yields figures. `loaded` is the
service's entry in /v1/capabilities, so the same script measures any set of models.
"""

import argparse
import importlib
import os
import sys
from pathlib import Path

import httpx

from scripts.quality.figure import Figure
from server.config import home
from server.key_file import owner_key
from server.keys import KEY_VARIABLE

CAPABILITY_IDS = {
    "embeddings": "embeddings",
    "speech": "speech_to_text",
    "ocr": "ocr",
    "translation": "translation",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.quality")
    parser.add_argument("services", nargs="*", metavar="SERVICE", help=f"any of {', '.join(CAPABILITY_IDS)}")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--data", type=Path, default=os.environ.get("QUINTET_TEST_DATA"))
    arguments = parser.parse_args()
    if not arguments.data:
        parser.error("name the folder that holds data/ with --data or QUINTET_TEST_DATA")
    if unknown := set(arguments.services) - set(CAPABILITY_IDS):
        parser.error(f"no such service: {', '.join(unknown)}")

    key = os.environ.get(KEY_VARIABLE) or owner_key(home())
    client = httpx.Client(base_url=arguments.url, headers={"Authorization": f"Bearer {key}"}, timeout=600)
    capabilities = {
        entry["id"]: entry for entry in client.get("/v1/capabilities").raise_for_status().json()["data"]
    }
    all_met = True
    for service in arguments.services or CAPABILITY_IDS:
        loaded = capabilities[CAPABILITY_IDS[service]]
        if not loaded["available_nodes"]:
            sys.exit(loaded["notes"][0])
        print(f"\n{service}: {loaded['model']} on {loaded['device']}")
        for figure in importlib.import_module(f"scripts.quality.{service}").measure(
            client, arguments.data / "data", loaded
        ):
            print(f"  {figure.name:64} {figure.value:9.5g}  {_verdict(figure)}", flush=True)
            all_met &= figure.met
    sys.exit(int(not all_met))


def _verdict(figure: Figure) -> str:
    bars = [
        f"{sign} {bar:.5g}"
        for sign, bar in ((">=", figure.at_least), ("<=", figure.at_most))
        if bar is not None
    ]
    return f"{'met' if figure.met else 'MISSED'} ({', '.join(bars)})" if bars else ""


if __name__ == "__main__":
    main()
