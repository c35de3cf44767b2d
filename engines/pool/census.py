"""Keeps a fresh picture of a service's copies, so that reading it costs a request nothing."""

import threading
from dataclasses import replace
from typing import Any

from ray import serve
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from engines.service import Description, State, Status
from engines.waits import Waits

LONGEST_PAUSE, SHORTEST_PAUSE = 1, 0.25
REPORTS_PER_SECOND = 50  # a large pool is asked less often
SILENT_SECONDS = 10
BEST_FIRST = ("ready", "loading", "failed", "off")


class Census:
    def __init__(self, name: str, model: str, pool: str, handle: DeploymentHandle[Any]) -> None:
        self._name = name
        self._handle = handle
        self.copies: dict[str, Status] = {}
        """Those that answered last time."""
        self.status = _no_copies("loading", f"{name} is still loading", Description(model), pool)
        self._last_waits: dict[str, Waits] = {}  # the dead too, as a histogram may not shrink
        self._wanted = threading.Event()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, name=f"{name}-census", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._wanted.set()
        self._thread.join()
        self.status = self._without_copies("off", "is shutting down")

    def hurry(self) -> None:
        """Something has changed, so count again soon."""
        self._wanted.set()

    def ask(self, method: str) -> list[Any]:
        """Call every copy. Those that are dead or silent are left out.

        A result must stay under 100 KiB, or Ray may abort this process as it fetches it.
        """
        try:
            results = self._handle.broadcast(method).results(timeout_s=SILENT_SECONDS, return_exceptions=True)
        except (RayServeException, TimeoutError):  # there is none
            return []
        return [result for result in results if not isinstance(result, Exception)]

    def _watch(self) -> None:
        while not self._stopped.is_set():
            self._wanted.clear()
            copies = dict(self.ask("report"))
            self.status, self.copies = self._total(copies) if copies else self._explain_absence(), copies
            self._stopped.wait(max(SHORTEST_PAUSE, len(self.copies) / REPORTS_PER_SECOND))
            if self.status.state != "loading":
                self._wanted.wait(LONGEST_PAUSE - SHORTEST_PAUSE)

    def _total(self, reports: dict[str, Status]) -> Status:
        copies = reports.values()
        self._last_waits |= {name: copy.waits for name, copy in reports.items()}
        best = min(copies, key=lambda copy: BEST_FIRST.index(copy.state))
        failures = {f"has a failed copy: {copy.reason}" for copy in copies if copy.state == "failed"}
        notes = (*best.description.notes, *sorted(failures if best.state == "ready" else ()))
        return replace(
            best,
            description=replace(best.description, notes=notes),
            capacity=sum(copy.capacity for copy in copies),
            inflight=sum(copy.inflight for copy in copies),
            queued=sum(copy.queued for copy in copies),
            copies=sum(copy.copies for copy in copies),
            pool=self.status.pool,
            waits=sum(self._last_waits.values(), Waits()),
        )

    def _explain_absence(self) -> Status:
        try:
            application = serve.status().applications.get(self._handle.app_name)
        except (RayError, RayServeException) as error:
            return self._without_copies("failed", f"has lost Ray Serve's controller: {type(error).__name__}")
        if not application:
            return self._without_copies("failed", "was removed from the Ray cluster")
        words = "".join(deployment.message for deployment in application.deployments.values()).strip()
        detail = words.rpartition("\n")[2]  # of a traceback, the error
        if application.status == "DEPLOY_FAILED":
            return self._without_copies("failed", f"failed to start: {detail}")
        return self._without_copies("loading", f"has no copy yet, and Ray is starting one. {detail}".strip())

    def _without_copies(self, state: State, reason: str) -> Status:
        last = self.status
        return replace(
            _no_copies(state, f"{self._name} {reason}", last.description, last.pool), waits=last.waits
        )


def _no_copies(state: State, reason: str, description: Description, pool: str | None) -> Status:
    return Status(state, description, reason, capacity=0, inflight=0, queued=0, copies=0, pool=pool)
