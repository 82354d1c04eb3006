"""The loops that arrays cannot express. A run of events is `offsets[owner]` to `offsets[owner + 1]`."""

import numpy as np
from numba import njit

from ..dataset import Floats, Integers, Mask

UNKNOWN, UNDATED = -1, -2  # in place of an event's patient


@njit(cache=True, nogil=True)
def route(patients: Integers, codes: Integers, needed: Mask, shift: int, offsets: Integers) -> Integers:
    """The rows of known patients with a needed code, grouped by `patient >> shift`. Fills the zeroed offsets."""
    kept, size = np.empty(len(patients), np.int32), 0
    for row in range(len(patients)):
        kept[size] = row
        size += needed[codes[row]] & (patients[row] >= 0)
    for place in range(size):
        offsets[(patients[kept[place]] >> shift) + 1] += 1
    free = np.empty(len(offsets), np.int64)
    for block in range(len(offsets) - 1):
        free[block] = offsets[block]
        offsets[block + 1] += offsets[block]
    order = np.empty(size, np.int64)
    for place in range(size):
        block = patients[kept[place]] >> shift
        order[free[block]] = kept[place]
        free[block] += 1
    return order


@njit(cache=True, nogil=True)
def deal(codes: Integers, code_offsets: Integers, selections: Integers, free: Integers, dealt: Integers) -> None:
    """In one pass, lists each event under every selection that holds its code, from that selection's `free` place."""
    for event in range(len(codes)):
        code = codes[event] + 1
        for entry in range(code_offsets[code], code_offsets[code + 1]):
            dealt[free[selections[entry]]] = event
            free[selections[entry]] += 1


@njit(cache=True, nogil=True)
def _seek(times: Floats, start: int, stop: int, guess: int, limit: float) -> int:
    """The first event that is not before the limit: a step or two from the last row's, else by bisection."""
    if guess > start and times[guess - 1] >= limit:
        stop = guess - 1
    else:
        start = guess
        for _ in range(3):
            if start == stop or times[start] >= limit:
                return start
            start += 1
    while start < stop:
        middle = (start + stop) >> 1
        if times[middle] < limit:
            start = middle + 1
        else:
            stop = middle
    return start


@njit(cache=True, nogil=True)
def windows(times: Floats, offsets: Integers, owners: Integers, opens: Floats, closes: Floats) -> Integers:
    """For each row, where its owner's events in [opens, closes) start and stop. A missing limit leaves none."""
    found = np.empty((2, len(owners)), np.int64)
    low = high = 0
    for row in range(len(owners)):
        owner = int(owners[row])
        start, stop = offsets[owner], offsets[owner + 1]
        if start < stop and opens[row] < closes[row]:
            low = _seek(times, start, stop, low if start <= low <= stop else start, opens[row])
            high = _seek(times, low, stop, high if low <= high <= stop else low, closes[row])
            found[0, row], found[1, row] = low, high
        else:
            found[0, row] = found[1, row] = start
    return found
