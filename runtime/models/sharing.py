"""Keeps what fits to the same rows have in common, such as the matrix of all the trials of a tuning."""

import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar

Made = TypeVar("Made")

_MOST_BYTES = 1 << 28  # beside the largest thing
_MOST_THINGS = 64


@dataclass
class _Slot:
    lock: Lock = field(default_factory=Lock)
    thing: Any = None
    size: int = 0


class Shelf:
    """What was used longest ago goes first. A thread waits for a thing that another is making."""

    def __init__(self) -> None:
        self._lock, self._slots = Lock(), OrderedDict[Hashable, _Slot]()

    def get(self, key: Hashable, make: Callable[[], Made], size: Callable[[Made], int]) -> Made:
        with self._lock:
            slot = self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
        with slot.lock:
            if slot.thing is None:
                slot.thing = make()
                slot.size = size(slot.thing)
                self._tidy()
        return slot.thing

    def _tidy(self) -> None:
        with self._lock:
            sizes = [slot.size for slot in self._slots.values()]
            while len(sizes) > _MOST_THINGS or sum(sizes) - max(sizes, default=0) > _MOST_BYTES:
                self._slots.popitem(last=False)
                sizes.pop(0)


_SHELVES: dict[int, Shelf] = {}


def shelf_of(owner: object) -> Shelf:
    """It lasts as long as its owner, to which nothing on it may refer."""
    shelf = _SHELVES.setdefault(id(owner), new := Shelf())
    if shelf is new:
        weakref.finalize(owner, _SHELVES.pop, id(owner))
    return shelf
