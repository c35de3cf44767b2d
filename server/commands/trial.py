"""One service's first inference, in a process of its own, so that even a crash becomes a finding."""

import pickle
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from engines.child import call_in_child
from engines.errors import LoadError
from engines.loading import Loader
from engines.settings import Kind, ServiceSettings
from engines.store.survey import NotFetched, Survey
from server.commands.findings import REINSTALL, Finding, remedy_for
from server.config import model_store


def try_service(name: str, kind: Kind, settings: ServiceSettings) -> Finding:
    with TemporaryDirectory() as folder:
        report = Path(folder, "report")
        try:
            call_in_child(f"{__name__}:report_on", name, kind, settings, report)
        except LoadError as crash:
            remedy = (
                remedy_for(str(crash)) or f"If the model is a file of yours, it may be damaged. {REINSTALL}"
            )
            return Finding("FAIL", name, f"the process ended: {crash}", remedy)
        finding: Finding = pickle.loads(report.read_bytes())
    return finding


def report_on(name: str, kind: Kind, settings: ServiceSettings, report: Path) -> None:
    report.write_bytes(pickle.dumps(_load(name, kind, settings)))


def _load(name: str, kind: Kind, settings: ServiceSettings) -> Finding:
    started = time.monotonic()
    try:
        # Loading ends with a real inference. A survey downloads nothing.
        engine, description = Loader(kind, settings, Survey(model_store().folder, read_all=True)).load()
    except LoadError as error:
        cause = str(error.__cause__ or error)
        if isinstance(error.__cause__, NotFetched):
            return Finding(
                "FAIL", name, f"{settings.model}: {cause}", "Run `quintet pull` with the same flags."
            )
        # A loader's own message ends with its general remedy.
        return Finding("FAIL", name, cause if (remedy := remedy_for(cause)) else str(error), remedy)
    engine.close()
    text = (
        f"{description.model} on {description.device}: loaded and ran in {time.monotonic() - started:.1f} s"
    )
    if notes := "; ".join(description.notes):
        return Finding("note", name, f"{text}; it {notes}", remedy_for(notes))
    return Finding("ok", name, text)
