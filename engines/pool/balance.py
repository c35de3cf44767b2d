"""Which copy gets a request: the one that holds its conversation if it has a free slot, else the idlest."""

import itertools
from collections import Counter, OrderedDict
from collections.abc import Iterator, Set
from contextlib import contextmanager

from engines.chat.types import ChatRequest
from engines.service import Request

REMEMBERED_PREFIXES = 50_000


class Balance:
    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._load: Counter[str] = Counter()
        self._holders: OrderedDict[int, str] = OrderedDict()
        self._turns = itertools.count()

    @contextmanager
    def place(self, request: Request, copies: Set[str]) -> Iterator[str]:
        """One of `copies`, which counts as that much busier until the block ends."""
        marks, earlier_turns = _prefixes(request)
        holders = (self._holders[turn] for turn in reversed(earlier_turns) if turn in self._holders)
        copy = next((copy for copy in holders if copy in copies and self.has_free_slot(copy)), None)
        copy = copy or self._idlest(copies, preferred=self._holders.get(marks[0]) if marks else None)
        for mark in marks:
            self._remember(mark, copy)
        self._load[copy] += 1
        try:
            yield copy
        finally:
            self._load[copy] -= 1
            if not self._load[copy]:
                del self._load[copy]

    def has_free_slot(self, copy: str) -> bool:
        return self._load[copy] < self._slots

    def _idlest(self, copies: Set[str], preferred: str | None) -> str:
        least = min(self._load[copy] for copy in copies)
        idlest = sorted(copy for copy in copies if self._load[copy] == least)
        return preferred if preferred and preferred in idlest else idlest[next(self._turns) % len(idlest)]

    def _remember(self, prefix: int, copy: str) -> None:
        self._holders[prefix] = copy
        self._holders.move_to_end(prefix)
        if len(self._holders) > REMEMBERED_PREFIXES:
            self._holders.popitem(last=False)


def _prefixes(request: Request) -> tuple[list[int], list[int]]:
    """Hashes: of the first message and the whole, to remember; and of what each earlier turn had sent."""
    if not isinstance(request, ChatRequest) or not request.messages:
        return [], []
    prefix = hash(request.owner)
    prefixes, earlier_turns = [], []
    for message in request.messages:
        if message.role == "assistant":
            earlier_turns.append(prefix)
        prefix = hash((prefix, message.role, message.content))
        prefixes.append(prefix)
    return [prefixes[0], prefix], earlier_turns
