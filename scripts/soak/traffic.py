"""The soak's stages: measure capacity, overload, then flood with large bodies."""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass, field

from scripts.soak.client import RIGHT, Manner, Visit, visit
from scripts.soak.errands import PATHS, Errand, Errands
from scripts.soak.server import Quintet

GREEDY, MODEST = "greedy", "modest"
CONCURRENCY = {GREEDY: 10_000, "second": 16, "third": 16, MODEST: len(PATHS)}
SHARE_OF_LOAD = {GREEDY: 0.7, "second": 0.15, "third": 0.15}
OVERLOAD = 5
LEAVING, SLOW_UPLOADING, SLOW_READING = 0.2, 0.03, 0.03
LONGEST_DAWDLE = 60  # seconds
FLOOD_BODIES, FLOOD_FILE_BYTES, FLOOD_SECONDS = 64, 12 * 2**20, 1


@dataclass
class Capacity:
    rates: dict[str, float] = field(default_factory=dict)
    """Answers a second, while all five services are busy."""
    seconds: dict[str, float] = field(default_factory=dict)
    """What one answer takes then."""


class Traffic:
    def __init__(self, server: Quintet, seed: int) -> None:
        self._address = server.address
        self._keys = {name: server.add_key(name, concurrency) for name, concurrency in CONCURRENCY.items()}
        self._errands = Errands(server, seed)
        self._chance = random.Random(seed)

    async def measure(self, slots: dict[str, int], seconds: float) -> tuple[Capacity, list[Visit]]:
        """Keeps every slot busy, and no queue."""
        began = time.monotonic()
        clients = [self._in_turn(GREEDY, name, began + seconds) for name in slots for _ in range(slots[name])]
        visits = [each for client in await asyncio.gather(*clients) for each in client]
        capacity = Capacity()
        for name, count in Counter(each.service for each in visits if each.outcome == RIGHT).items():
            capacity.rates[name] = count / (
                max(each.ended for each in visits if each.service == name) - began
            )
            capacity.seconds[name] = slots[name] / capacity.rates[name]
        return capacity, visits

    async def overload(self, capacity: Capacity, seconds: float) -> list[Visit]:
        """Requests arrive at random, however the server copes. The modest key waits for its answers."""
        due = time.monotonic()
        until, rate = due + seconds, OVERLOAD * sum(capacity.rates.values())
        modest = asyncio.gather(*(self._in_turn(MODEST, name, until, pause=0.5) for name in PATHS))
        crowd = []
        while (due := due + self._chance.expovariate(rate)) < until and time.monotonic() < until:
            await asyncio.sleep(due - time.monotonic())
            service, caller = self._pick(capacity.rates), self._pick(SHARE_OF_LOAD)
            manner = self._manner(capacity.seconds[service], min(seconds / 4, LONGEST_DAWDLE))
            crowd.append(asyncio.create_task(self._send(caller, self._errands.new(service), manner)))
        return [*await asyncio.gather(*crowd), *(each for client in await modest for each in client)]

    async def flood(self) -> list[Visit]:
        """Large uploads from every key, all under way at once."""
        errand, manner = self._errands.ocr(padding=FLOOD_FILE_BYTES), Manner(upload_seconds=FLOOD_SECONDS)
        callers = [self._pick(SHARE_OF_LOAD) for _ in range(FLOOD_BODIES)]
        return await asyncio.gather(*(self._send(caller, errand, manner) for caller in callers))

    async def _in_turn(self, caller: str, service: str, until: float, pause: float = 0) -> list[Visit]:
        visits: list[Visit] = []
        while not visits or time.monotonic() < until:
            visits.append(await self._send(caller, self._errands.new(service), Manner()))
            await asyncio.sleep(pause)
        return visits

    async def _send(self, caller: str, errand: Errand, manner: Manner) -> Visit:
        return await visit(self._address, caller, self._keys[caller], errand, manner)

    def _manner(self, usual_seconds: float, longest_dawdle: float) -> Manner:
        """A client leaves at any stage: while it uploads, waits or reads."""

        def sometimes(share: float, longest: float) -> float:
            return self._chance.uniform(0, longest) if self._chance.random() < share else 0

        return Manner(
            patience=sometimes(LEAVING, 4 * usual_seconds) or None,
            upload_seconds=sometimes(SLOW_UPLOADING, longest_dawdle),
            read_seconds=sometimes(SLOW_READING, longest_dawdle),
        )

    def _pick(self, weights: dict[str, float]) -> str:
        return self._chance.choices(list(weights), list(weights.values()))[0]
