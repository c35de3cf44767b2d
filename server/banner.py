"""What a start prints once the engines have loaded."""

import json
import shlex
import sys
from pathlib import Path

from engines.ensemble import Ensemble
from server.keys import KEY_VARIABLE


def service_table(ensemble: Ensemble) -> str:
    rows = [("Service", "Model", "Device")]
    remarks = []
    for name, service in ensemble.by_name().items():
        status = service.status()
        rows.append((name, status.description.model, str(status.description.device or status.state)))
        remarks += [f"{name} {note}" for note in status.description.notes]
        if status.state == "failed" and status.reason:
            remarks.append(status.reason)
    if any("hub refused" in remark for remark in remarks):
        remarks.append(f"To ask the hub again: {_command()} pull")
    name_width, model_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = [f"{name:{name_width}}  {model:{model_width}}  {device}" for name, model, device in rows]
    return "\n".join([*lines, "", *remarks]).rstrip()


def first_request(ensemble: Ensemble, url: str, key: str | None) -> str:
    """A curl command that works as pasted. `key` is how a shell gets the key."""
    lines = [f'-H "Authorization: Bearer {key}"'] if key else []
    path = "/v1/capabilities"
    if ready := [address for address, service in ensemble.chat.items() if service.status().state == "ready"]:
        path = "/v1/chat/completions"
        body = {"model": ready[0], "messages": [{"role": "user", "content": "Hello!"}]}
        lines += ['-H "Content-Type: application/json"', f"-d {shlex.quote(json.dumps(body))}"]
    return " \\\n  ".join([f"curl {shlex.quote(url + path)}", *lines])


def key_for_shell(key: str, file: Path | None) -> str:
    """The stored key itself for a terminal; for a log, a way to read it."""
    if file is None:
        return f"${KEY_VARIABLE}"
    return key if sys.stdout.isatty() else f"$(cat {shlex.quote(str(file))})"


def _command() -> str:
    """This program, by a name that works outside its virtual environment."""
    return shlex.quote(str(Path(sys.executable).with_name("quintet")))
