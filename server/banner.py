"""What a start prints once the engines have loaded."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from engines.ensemble import Ensemble
from server.keys import KEY_VARIABLE, Keys
from server.table import aligned


@dataclass(frozen=True)
class OwnerKey:
    """The key itself is for a terminal only. A log gets a way to read it."""

    secret: str
    file: Path | None
    """None if it came from the environment."""

    def for_shell(self) -> str:
        if self.file is None:
            return f"${KEY_VARIABLE}"
        return self.secret if sys.stdout.isatty() else f"$(cat {shlex.quote(str(self.file))})"


def listening(url: str, keys: Keys | None) -> str:
    """A browser never sends a link's fragment, so that reaches no proxy's log."""
    link = f"{url}/#ticket={keys.ticket.code}" if keys and sys.stdout.isatty() else f"{url}/"
    return f"Quintet is listening on {url}/v1 and loading its models.\nIn a browser: {link}"


def loaded(ensemble: Ensemble, url: str, key: OwnerKey | None, model_flags: list[str]) -> str:
    return f"\n{_service_table(ensemble, model_flags)}\n\nTry it:\n\n{_first_request(ensemble, url, key)}\n"


def _service_table(ensemble: Ensemble, model_flags: list[str]) -> str:
    rows = [("Service", "Model", "Device")]
    remarks = []
    for name, service in ensemble.by_name().items():
        status = service.status()
        rows.append((name, status.description.model, str(status.description.device or status.state)))
        remarks += [f"{name} {note}" for note in status.description.notes]
        if status.state == "failed" and status.reason:
            remarks.append(status.reason)
    if any("hub refused" in remark for remark in remarks):
        program = str(Path(sys.executable).with_name("quintet"))  # works outside its virtual environment
        remarks.append(f"To ask the hub again: {shlex.join([program, 'pull', *model_flags])}")
    return "\n".join([aligned(rows), "", *remarks]).rstrip()


def _first_request(ensemble: Ensemble, url: str, key: OwnerKey | None) -> str:
    """A curl command that works as pasted."""
    lines = [f'-H "Authorization: Bearer {key.for_shell()}"'] if key else []
    path = "/v1/capabilities"
    if ready := [address for address, service in ensemble.chat.items() if service.status().state == "ready"]:
        path = "/v1/chat/completions"
        body = {"model": ready[0], "messages": [{"role": "user", "content": "Hello!"}]}
        lines += ['-H "Content-Type: application/json"', f"-d {shlex.quote(json.dumps(body))}"]
    return " \\\n  ".join([f"curl {shlex.quote(url + path)}", *lines])
