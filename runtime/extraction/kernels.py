"""The loops that arrays cannot express. A run of events is `offsets[owner]` to `offsets[owner + 1]`."""

import numpy as np
from numba import njit

from ..dataset import Floats, Integers, Mask

SUM, MEAN, SD, MINIMUM = range(4)
UNKNOWN, UNDATED = -1, -2  # in place of an event's patient

Moments = tuple[float, float, float, float]


@njit(cache=True, nogil=True)
def _slot(table: Integers, key: int) -> int:
    """Where the key is, or would go, in rows of (key, patient) whose number is a power of two."""
    last = len(table) - 1
    slot = (((key ^ (key >> 32)) * 0x2545F4914F6CDD1D) >> 30) & last
    while table[slot, 1] != UNKNOWN and table[slot, 0] != key:
        slot = (slot + 1) & last
    return slot


@njit(cache=True, nogil=True)
def fill_hash_table(table: Integers, ids: Integers) -> None:
    for patient in range(len(ids)):
        slot = _slot(table, ids[patient])
        table[slot, 0], table[slot, 1] = ids[patient], patient


@njit(cache=True, nogil=True)
def look_up(table: Integers, ids: Integers) -> Integers:
    patients = np.empty(len(ids), np.int32)
    for row in range(len(ids)):
        patients[row] = table[_slot(table, ids[row]), 1]
    return patients


@njit(cache=True, nogil=True)
def look_up_listed(places: Integers, first: int, ids: Integers) -> Integers:
    """`places` has the patient of each id from the first."""
    patients = np.empty(len(ids), np.int32)
    for row in range(len(ids)):
        place = np.uint64(ids[row] - first)
        patients[row] = places[place] if place < np.uint64(len(places)) else UNKNOWN
    return patients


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
            low = _seek(times, start, stop, max(low, start), opens[row])
            high = _seek(times, low, stop, max(high, low), closes[row])
            found[0, row], found[1, row] = low, high
        else:
            found[0, row] = found[1, row] = start
    return found


@njit(cache=True, nogil=True)
def _merged(kind: int, a: Moments, b: Moments) -> Moments:
    """Two runs as one. Each is its length and then: its least value; or its sum and that sum's rounding error; or,
    for SD, its first value, how far its mean is from that, and its sum of squared deviations."""
    if a[0] == 0:
        return b
    if b[0] == 0:
        return a
    size = a[0] + b[0]
    if kind == MINIMUM:
        return size, min(a[1], b[1]), 0.0, 0.0
    if kind == SD:
        gap = (b[1] - a[1]) + (b[2] - a[2])
        return size, a[1], a[2] + gap * b[0] / size, a[3] + b[3] + gap * gap * a[0] * b[0] / size
    total = a[1] + b[1]
    from_b = total - a[1]
    return size, total, a[2] + b[2] + ((a[1] - (total - from_b)) + (b[1] - from_b)), 0.0


@njit(cache=True, nogil=True)
def _node(tree: Floats, place: int) -> Moments:
    return tree[place, 0], tree[place, 1], tree[place, 2], tree[place, 3]


@njit(cache=True, nogil=True)
def _plant(kind: int, values: Floats, start: int, stop: int, tree: Floats) -> int:
    """Summarises the run in aligned blocks of 1, 2, 4, ... values. Returns where the single values begin."""
    leaves = 1
    while leaves < stop - start:
        leaves *= 2
    for place in range(2 * leaves - 1, 0, -1):
        if place < leaves:
            node = _merged(kind, _node(tree, 2 * place), _node(tree, 2 * place + 1))
        elif start + place - leaves < stop:
            node = (1.0, values[start + place - leaves], 0.0, 0.0)
        else:
            node = (0.0, 0.0, 0.0, 0.0)
        tree[place, 0], tree[place, 1], tree[place, 2], tree[place, 3] = node
    return leaves


@njit(cache=True, nogil=True)
def _over(kind: int, tree: Floats, low: int, high: int) -> float:
    left = right = (0.0, 0.0, 0.0, 0.0)
    while low < high:
        if low & 1:
            left = _merged(kind, left, _node(tree, low))
        if high & 1:
            right = _merged(kind, _node(tree, high - 1), right)
        low, high = (low + 1) >> 1, high >> 1
    size, first, second, third = _merged(kind, left, right)
    if kind == MINIMUM:
        return first
    if kind == SD:
        return np.sqrt(third / (size - 1)) if size > 1 and np.isfinite(third) else np.nan
    total = first + second if np.isfinite(first) else first
    return total if kind == SUM else total / size


@njit(cache=True, nogil=True)
def accumulate(kind: int, values: Floats, offsets: Integers, owners: Integers, found: Integers, tree: Floats) -> Floats:
    """A summary of each window, from blocks that lie inside it: unlike a difference of running sums, it cannot be
    touched by a value outside. `tree` is room for four times the longest run."""
    results = np.empty(len(owners), np.float64)
    planted, leaves = -1, 0
    for row in range(len(owners)):
        owner, low, high = owners[row], found[0, row], found[1, row]
        if low == high:
            results[row] = 0.0 if kind == SUM else np.nan
        elif row and low == found[0, row - 1] and high == found[1, row - 1]:
            results[row] = results[row - 1]
        else:
            if owner != planted:
                planted, leaves = owner, _plant(kind, values, offsets[owner], offsets[owner + 1], tree)
            results[row] = _over(kind, tree, leaves + low - offsets[owner], leaves + high - offsets[owner])
    return results


@njit(cache=True, nogil=True)
def _tally(ranks: Integers, start: int, stop: int, change: int, counts: Integers, sums: Integers) -> int:
    """Adds or removes events in the counts and in their Fenwick tree. Returns the change in distinct values."""
    distinct = 0
    for event in range(start, stop):
        rank = ranks[event]
        distinct += (counts[rank] + change > 0) - (counts[rank] > 0)
        counts[rank] += change
        place = rank + 1
        while place < len(sums):
            sums[place] += change
            place += place & -place
    return distinct


@njit(cache=True, nogil=True)
def _rank_after(sums: Integers, skipped: int) -> int:
    rank, step = 0, len(sums) >> 1
    while step:
        if sums[rank + step] <= skipped:
            rank += step
            skipped -= sums[rank]
        step >>= 1
    return rank


@njit(cache=True, nogil=True)
def slide(ranks: Integers, found: Integers, counts: Integers, sums: Integers) -> Integers:
    """For each window, its number of distinct ranks and its two middle ones, by moving from the window before.

    `counts` and `sums` are zeros, one per rank and a power of two above that; with empty `sums` no middle is found.
    """
    results = np.zeros((3, found.shape[1]), np.int64)
    start = stop = distinct = 0
    for row in range(found.shape[1]):
        low, high = found[0, row], found[1, row]
        if low < high:
            leaving = (start, min(stop, low), -1), (max(start, high), stop, -1)
            entering = (low, min(high, start), 1), (max(low, stop), high, 1)
            for first, beyond, change in leaving + entering:
                distinct += _tally(ranks, first, beyond, change, counts, sums)
            start, stop = low, high
            results[0, row] = distinct
            results[1, row] = _rank_after(sums, (high - low - 1) >> 1)
            results[2, row] = _rank_after(sums, (high - low) >> 1)
    return results
