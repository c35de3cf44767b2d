"""What Quintet promises under overload. Each claim says whether a soak bears it out, with the figures."""

from collections import Counter
from collections.abc import Iterable
from statistics import median

import numpy as np

from scripts.soak.client import LEFT, RIGHT, Visit
from scripts.soak.retries import retries
from scripts.soak.run import BODY_MEBIBYTES, Soak
from scripts.soak.traffic import GREEDY, MODEST, OVERLOAD

Finding = tuple[bool, str]

MEBIBYTE = 2**20
EXCUSES = {"model_busy": 429, "client_concurrency_exceeded": 429, "request_timeout": 504}
MOST_GROWTH = 0.02
COPIES_OF_A_BODY = 4  # as received, joined, parsed and decoded
RETRY_FACTOR = 3
LONGEST_STATUS_SECONDS = 1


def overloaded(soak: Soak) -> Finding:
    """The load was five times capacity"""
    capacity = sum(soak.capacity.rates.values())
    factor = len(soak.overload) / soak.seconds / capacity
    rates = ", ".join(f"{name} {rate:.1f}" for name, rate in soak.capacity.rates.items())
    enough = factor > 0.9 * OVERLOAD and any(visit.outcome == "model_busy" for visit in soak.overload)
    return enough, f"{len(soak.overload):,} requests, {factor:.1f} times the capacity a second of {rates}"


def ends_well(soak: Soak) -> Finding:
    """Every request ends in its own right answer or in a spec error"""
    visits = [*soak.calm, *soak.overload, *soak.flood]
    faults = [visit for visit in visits if not _ends_well(visit)]
    answered = {visit.service for visit in soak.overload if visit.outcome == RIGHT}
    figures = _counted(f"{visit.service}: {visit.outcome} ({visit.status})" for visit in faults)
    return not faults and answered == soak.slots.keys(), figures or _counted(v.outcome for v in visits)


def never_fails(soak: Soak) -> Finding:
    """No 500, and no fault in the log"""
    statuses = [visit.status for visit in (*soak.calm, *soak.overload, *soak.flood)]
    faults = soak.log.count("was raised at") + soak.log.count("Traceback")
    return 500 not in statuses and not faults, f"{statuses.count(500)} times 500, {faults} faults"


def settles(soak: Soak) -> Finding:
    """inflight returns to 0"""
    return not any(soak.left_over.values()), ", ".join(f"{k} {v}" for k, v in soak.left_over.items())


def memory_is_flat(soak: Soak) -> Finding:
    """Memory is flat after warm-up"""
    thirds = [np.median(third) / MEBIBYTE for third in np.array_split(soak.in_overload.memory, 3)]
    figures = ", ".join(f"{size:,.0f}" for size in thirds)
    return thirds[2] <= thirds[1] * (1 + MOST_GROWTH), f"{figures} MiB, the median of each third of the run"


def bodies_are_bounded(soak: Soak) -> Finding:
    """Waiting bodies are bounded in bytes"""
    taken = [visit for visit in soak.flood if visit.outcome == RIGHT]
    at_once = (sum(v.size for v in taken if v.began <= start.began < v.ended) for start in taken)
    held, offered = max(at_once, default=0) / MEBIBYTE, sum(visit.size for visit in soak.flood) / MEBIBYTE
    rise = (max(soak.in_flood.memory) - soak.in_flood.memory[0]) / MEBIBYTE
    bound = 2 * BODY_MEBIBYTES  # past the setting, quiet keys may still take their share
    return (
        0 < held <= bound and rise <= COPIES_OF_A_BODY * bound,
        f"of {offered:,.0f} MiB sent at once it took {held:.0f}, with body_memory = {BODY_MEBIBYTES}; "
        f"memory rose by {rise:.0f} MiB",
    )


def nobody_starves(soak: Soak) -> Finding:
    """One key cannot starve another"""
    shares, waits = {}, {}
    for caller in (MODEST, GREEDY):
        visits = [visit for visit in soak.overload if visit.caller == caller and visit.outcome != LEFT]
        answered = [visit for visit in visits if visit.outcome == RIGHT]
        shares[caller] = len(answered) / len(visits)
        for name in soak.slots:
            seconds = [v.ended - v.began for v in answered if v.service == name and v.manner.is_prompt]
            waits[caller, name] = median(seconds or [np.inf])
    return (
        shares[MODEST] == 1 and all(waits[MODEST, name] < waits[GREEDY, name] for name in soak.slots),
        f"the modest key had {shares[MODEST]:.0%} of its requests answered and the greedy one "
        f"{shares[GREEDY]:.0%}; median seconds: "
        + ", ".join(f"{name} {waits[MODEST, name]:.1f} and {waits[GREEDY, name]:.1f}" for name in soak.slots),
    )


def retry_after_is_true(soak: Soak) -> Finding:
    """Retry-After reflects the real queue"""
    verdicts, figures = [], []
    for name, slots in soak.slots.items():
        if found := retries([visit for visit in soak.overload if visit.service == name], slots):
            promised, opened, cleared = np.median(found, axis=0)
            verdicts.append(
                opened <= promised and 1 / RETRY_FACTOR <= promised / max(cleared, 1) <= RETRY_FACTOR
            )
            figures.append(f"{name} {promised:.0f}, {opened:.1f}, {cleared:.1f}")
    heading = "median seconds promised, until a place opened, and until all who waited had started"
    return bool(verdicts) and all(verdicts), f"{heading}: {'; '.join(figures)}"


def stays_responsive(soak: Soak) -> Finding:
    """/v1/models stays responsive"""
    waits = soak.in_overload.waits + soak.in_flood.waits
    return max(waits) < LONGEST_STATUS_SECONDS, f"median {median(waits):.3f} s, longest {max(waits):.3f} s"


CLAIMS = (
    overloaded,
    ends_well,
    never_fails,
    settles,
    memory_is_flat,
    bodies_are_bounded,
    nobody_starves,
    retry_after_is_true,
    stays_responsive,
)


def _ends_well(visit: Visit) -> bool:
    if visit.outcome in EXCUSES:  # as a response, or as the last event of a stream
        return visit.status in (200, EXCUSES[visit.outcome]) and (
            visit.status != 429 or bool(visit.retry_after)
        )
    return visit.outcome == LEFT or (visit.outcome, visit.status) == (RIGHT, 200)


def _counted(things: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {thing}" for thing, count in Counter(things).most_common())
