"""What became of the queue after each `model_busy`, as the clients that were in it saw."""

from typing import NamedTuple

import numpy as np

from scripts.soak.client import RIGHT, Visit


class Retry(NamedTuple):
    """Seconds from the refusal."""

    promised: float
    place_opened: float
    queue_cleared: float


def retries(visits: list[Visit], slots: int) -> list[Retry]:
    """Of one service. Only a prompt client that got its answer is known to have had a place, and when."""
    served = [
        (visit.began, visit.ended) for visit in visits if visit.outcome == RIGHT and visit.manner.is_prompt
    ]
    began, ended = np.reshape(served, (-1, 2)).T
    found = []
    for refusal in visits:
        if refusal.outcome == "model_busy" and refusal.manner.is_prompt:
            ends = np.sort(ended[(began < refusal.began) & (ended > refusal.ended)]) - refusal.ended
            if len(ends) > slots:  # the last one starts when all but a slotful have ended
                found.append(Retry(refusal.retry_after or 0, ends[0], ends[-slots - 1]))
    return found
