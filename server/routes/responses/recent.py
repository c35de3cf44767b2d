"""What the model wrote lately, for clients that send back only an item's id.

Vercel's AI SDK does that unless told otherwise, so its second turn needs this. Nothing is written to disk.
"""

from collections import OrderedDict

SHELF_BYTES = 16 * 2**20
ENTRY_BYTES = 256  # about what an entry takes beside its JSON


class Shelf:
    """One key's items, as JSON. The one that has gone unused longest makes room."""

    def __init__(self, capacity: int = SHELF_BYTES) -> None:
        self._room = capacity
        self._items: OrderedDict[str, bytes] = OrderedDict()

    def keep(self, identifier: str, item: bytes) -> None:
        self._items[identifier] = item
        self._room -= _size(item)
        while self._room < 0:
            self._room += _size(self._items.popitem(last=False)[1])

    def find(self, identifier: str) -> bytes | None:
        if identifier in self._items:
            self._items.move_to_end(identifier)
        return self._items.get(identifier)


class RecentItems(dict[str, Shelf]):
    """By key, so that no key reads or crowds out another's."""

    def __missing__(self, owner: str) -> Shelf:
        return self.setdefault(owner, Shelf())


def _size(item: bytes) -> int:
    return ENTRY_BYTES + len(item)
