"""Which engine goes on which GPU, and with which model. Arithmetic only."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from engines.chat.fit import WORKING_BYTES

LEAST_FOR_CHAT = WORKING_BYTES + 2**28  # with less, too few layers fit to be worth a GPU


@dataclass(frozen=True)
class Need:
    """What a service asks of the GPUs, in bytes."""

    usual: int
    large: int | None = None
    """With its `cuda_model`."""
    elastic: bool = False
    """Chat: it can span GPUs, and make do with less."""
    required: bool = False
    """It may not run on the CPU."""
    named_gpus: tuple[int, ...] = ()


@dataclass(frozen=True)
class Spot:
    gpus: Mapping[int, int] = field(default_factory=dict)
    """Bytes that the service may take on each GPU. Empty means the CPU."""
    large: bool = False
    notes: tuple[str, ...] = ()


def place(free: Mapping[int, int], needs: Mapping[str, Need]) -> dict[str, Spot]:
    """`free` is by GPU. Among equals, the service that comes first in `needs` is served first."""
    cards = _Cards(free, needs)
    chats = [name for name, need in needs.items() if need.elastic]
    required = [name for name, need in needs.items() if need.required and not need.elastic]
    others = [name for name in needs if name not in (*chats, *required)]
    for name in required:
        cards.pack(name)
    for name in sorted(chats, key=lambda name: not needs[name].required):
        cards.span(name)
    for name in others:
        cards.seat(name, needs[name].usual, large=False)
    for name, need in needs.items():
        if need.large is not None:
            cards.seat(name, need.large, large=True)
    cards.give_away_the_rest()
    return cards.spots


class _Cards:
    def __init__(self, free: Mapping[int, int], needs: Mapping[str, Need]) -> None:
        self._free = dict(sorted(free.items()))
        self._needs = needs
        self.spots = {name: Spot() for name in needs}

    def pack(self, name: str) -> None:
        """On the fullest GPU with room, to spare the emptiest for chat. With no room, its trial decides."""
        size, room = self._needs[name].usual, self._room(name)
        fitting = [gpu for gpu in reversed(room) if room[gpu] >= size]
        if room:
            gpu = min(fitting, key=room.__getitem__) if fitting else max(room, key=room.__getitem__)
            self._move(name, Spot({gpu: size}))

    def span(self, name: str) -> None:
        """On as few GPUs as hold it, or on all that there is."""
        room, shares = self._room(name), {}
        wanted = self._needs[name].usual - WORKING_BYTES
        for gpu in sorted(room, key=lambda gpu: -room[gpu]):
            if wanted > 0 and room[gpu] >= LEAST_FOR_CHAT:
                shares[gpu] = min(room[gpu], wanted + WORKING_BYTES)
                wanted -= shares[gpu] - WORKING_BYTES
        self._move(name, Spot(dict(sorted(shares.items()))))

    def seat(self, name: str, size: int, *, large: bool) -> None:
        """On the emptiest GPU with room, if there is one, and away from chat if it can be."""
        room = self._room(name)
        if fitting := [gpu for gpu in room if room[gpu] >= size]:
            gpu = max(fitting, key=lambda gpu: (not set(self._chats_on(gpu)) - {name}, room[gpu]))
            self._move(name, Spot({gpu: size}, large))

    def give_away_the_rest(self) -> None:
        """To chat, whose need was an estimate. It takes no more than its context calls for."""
        for gpu, free in self._free.items():
            for name in (chats := self._chats_on(gpu)):
                spot = self.spots[name]
                self._move(name, replace(spot, gpus={**spot.gpus, gpu: spot.gpus[gpu] + free // len(chats)}))

    def _room(self, name: str) -> dict[int, int]:
        """On each GPU that the service may use. One that is named is kept for those that name it."""
        named = {gpu for need in self._needs.values() for gpu in need.named_gpus}
        allowed = self._needs[name].named_gpus or self._free.keys() - named or self._free.keys()
        held = self.spots[name].gpus
        return {gpu: free + held.get(gpu, 0) for gpu, free in self._free.items() if gpu in allowed}

    def _chats_on(self, gpu: int) -> list[str]:
        return [name for name, spot in self.spots.items() if self._needs[name].elastic and gpu in spot.gpus]

    def _move(self, name: str, spot: Spot) -> None:
        for gpu in self._free:
            self._free[gpu] += self.spots[name].gpus.get(gpu, 0) - spot.gpus.get(gpu, 0)
        self.spots[name] = spot
