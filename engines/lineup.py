"""Which jobs have an engine's slots, and which wait. Bookkeeping only: the worker holds the lock."""

import time
from collections.abc import Callable
from typing import Any

from engines.engine import Job
from engines.turns import Turns, giving_way
from engines.waits import Waits

AnyJob = Job[Any, Any]

SMOOTHING = 0.2


class Lineup:
    """Owners share the slots equally. Each one's jobs start in the order that they came."""

    def __init__(self, slots: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.running: list[AnyJob] = []
        self.waiting: list[AnyJob] = []
        self.waits = Waits()
        self._slots = slots
        self._clock = clock
        self._arrived: dict[AnyJob, float] = {}
        self._started: dict[AnyJob, float] = {}
        self._turns = Turns()
        self._seconds_per_job = 0.0

    def add(self, job: AnyJob) -> None:
        self.waiting.append(job)
        self._arrived[job] = self._clock()

    def withdraw(self, job: AnyJob) -> None:
        job.done = True
        if job in self.waiting:
            self.waiting.remove(job)
            self._arrived.pop(job, None)

    def drop_ended(self) -> list[AnyJob]:
        ended = [job for job in self.running if job.done]
        for job in ended:
            seconds = self._clock() - self._started.pop(job)
            self._seconds_per_job += (SMOOTHING if self._seconds_per_job else 1) * (
                seconds - self._seconds_per_job
            )
        self.running = [job for job in self.running if job in self._started]
        return ended

    def fill(self) -> list[AnyJob]:
        """Start waiting jobs. Returns those that had to give up their slots, and now wait again."""
        running, paused = list(self.running), []
        while self.waiting:
            due = self._turns.due(self.waiting, running)
            if len(running) == self._slots:
                if not (spare := giving_way(running, to=due.owner)):
                    break
                running.remove(spare)
                del self._started[spare]
                self.waiting.insert(0, spare)
                paused.append(spare)
            self._start(due)
            running.append(due)
        self.running = running
        return paused

    def seconds_to_clear(self) -> float:
        """How long until all that now wait have started, or with none waiting, until a slot is free."""
        ages = [self._clock() - started for started in self._started.values()]
        seconds_per_job = max(self._seconds_per_job, min(ages, default=0))
        return max(1, len(self.waiting)) * seconds_per_job / self._slots

    def _start(self, job: AnyJob) -> None:
        self.waiting.remove(job)
        self._turns.take(job.owner)
        now = self._started[job] = self._clock()
        if job in self._arrived:  # and was not merely paused
            self.waits += Waits.of(now - self._arrived.pop(job))
