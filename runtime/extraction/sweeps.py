"""The loops that summarise windows. A run of events is `offsets[owner]` to `offsets[owner + 1]`.

Only events that are `on` count. Before row `r` is answered, the events `flips[due[0, r] : due[1, r]]` have each been
switched once, so an owner's rows must come in the order of their time.
"""

import numpy as np
from numba import njit

from ..dataset import Floats, Integers, Mask

SUM, MEAN, SD, MINIMUM, SLOPE = range(5)

Moments = tuple[float, float, float, float, float, float]
_EMPTY = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@njit(cache=True, nogil=True)
def _merged(kind: int, a: Moments, b: Moments) -> Moments:
    """Two runs as one. Each is its length and then: its least value; or its sum and that sum's rounding error; or its
    first value, how far its mean is from that, its sum of squared deviations, the responses' mean and the sum of
    products of deviations."""
    if a[0] == 0:
        return b
    if b[0] == 0:
        return a
    size = a[0] + b[0]
    if kind == MINIMUM:
        return size, min(a[1], b[1]), 0.0, 0.0, 0.0, 0.0
    if kind <= MEAN:
        total = a[1] + b[1]
        from_b = total - a[1]
        return size, total, a[2] + b[2] + ((a[1] - (total - from_b)) + (b[1] - from_b)), 0.0, 0.0, 0.0
    gap, rise, share = (b[1] - a[1]) + (b[2] - a[2]), b[4] - a[4], b[0] / size
    squares, products = a[3] + b[3] + gap * gap * a[0] * share, a[5] + b[5] + gap * rise * a[0] * share
    return size, a[1], a[2] + gap * share, squares, a[4] + rise * share, products


@njit(cache=True, nogil=True)
def _node(tree: Floats, at: int) -> Moments:
    return tree[at, 0], tree[at, 1], tree[at, 2], tree[at, 3], tree[at, 4], tree[at, 5]


@njit(cache=True, nogil=True)
def _put(tree: Floats, at: int, node: Moments) -> None:
    tree[at, 0], tree[at, 1], tree[at, 2], tree[at, 3], tree[at, 4], tree[at, 5] = node


@njit(cache=True, nogil=True)
def _leaf(on: bool, value: float, response: float) -> Moments:
    return (1.0, value, 0.0, 0.0, response, 0.0) if on and not (np.isnan(value) or np.isnan(response)) else _EMPTY


@njit(cache=True, nogil=True)
def _over(kind: int, tree: Floats, low: int, high: int) -> float:
    left = right = _EMPTY
    while low < high:
        if low & 1:
            left = _merged(kind, left, _node(tree, low))
        if high & 1:
            right = _merged(kind, _node(tree, high - 1), right)
        low, high = (low + 1) >> 1, high >> 1
    size, first, second, squares, _, products = _merged(kind, left, right)
    if size == 0:
        return 0.0 if kind == SUM else np.nan
    if kind == MINIMUM:
        return first
    if kind == SD:
        return np.sqrt(squares / (size - 1)) if size > 1 and np.isfinite(squares) else np.nan
    if kind == SLOPE:
        return products / squares if squares > 0 and np.isfinite(products) else np.nan
    total = first + second if np.isfinite(first) else first
    return total if kind == SUM else total / size


@njit(cache=True, nogil=True)
def accumulate(
    kind: int,
    points: tuple[Floats, Floats],
    runs: tuple[Integers, Integers],
    found: Integers,
    switches: tuple[Mask, Integers, Integers],
    tree: Floats,
) -> Floats:
    """A summary of each window, from aligned blocks of 1, 2, 4, ... values that lie inside it: unlike a difference of
    running sums, it cannot be touched by a value outside. `tree` is room for four times the longest run."""
    (values, responses), (offsets, owners), (on, flips, due) = points, runs, switches
    results = np.empty(len(owners), np.float64)
    planted, base, flipped = -1, 0, 0  # an event's leaf is at `base` + its position
    for row in range(len(owners)):
        owner, low, high = int(owners[row]), found[0, row], found[1, row]
        if low == high:
            results[row] = 0.0 if kind == SUM else np.nan
            continue
        if row and low == found[0, row - 1] and high == found[1, row - 1] and due[1, row] == due[1, row - 1]:
            results[row] = results[row - 1]
            continue
        if owner != planted:
            start, stop, leaves = offsets[owner], offsets[owner + 1], 1
            while leaves < stop - start:
                leaves *= 2
            planted, base, flipped = owner, leaves - start, due[1, row]
            for flip in range(due[0, row], flipped):
                on[flips[flip]] = not on[flips[flip]]
            for event in range(start, start + leaves):
                _put(tree, base + event, _leaf(on[event], values[event], responses[event]) if event < stop else _EMPTY)
            for at in range(leaves - 1, 0, -1):
                _put(tree, at, _merged(kind, _node(tree, 2 * at), _node(tree, 2 * at + 1)))
        while flipped < due[1, row]:
            event, flipped = int(flips[flipped]), flipped + 1
            on[event] = not on[event]
            _put(tree, base + event, _leaf(on[event], values[event], responses[event]))
            at = (base + event) >> 1
            while at:
                _put(tree, at, _merged(kind, _node(tree, 2 * at), _node(tree, 2 * at + 1)))
                at >>= 1
        results[row] = _over(kind, tree, base + low, base + high)
    return results


@njit(cache=True, nogil=True)
def _add(sums: Integers, rank: int, change: int) -> None:
    """To a Fenwick tree."""
    place = rank + 1
    while place < len(sums):
        sums[place] += change
        place += place & -place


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
def _tally(rank: int, change: int, counts: Integers, sums: Integers) -> tuple[int, int]:
    """Adds or removes one event. Returns the changes in values and in distinct values."""
    if rank < 0:
        return 0, 0
    counts[rank] += change
    _add(sums, rank, change)
    return change, (counts[rank] > 0) - (counts[rank] - change > 0)


@njit(cache=True, nogil=True)
def slide(
    ranks: Integers, found: Integers, switches: tuple[Mask, Integers, Integers], counts: Integers, sums: Integers
) -> Integers:
    """For each window, its number of distinct ranks and its two middle ones, by moving from the window before.

    A missing rank is -1. `counts` and `sums` are zeros, one per rank and a power of two above that; with empty `sums`
    no middle is found.
    """
    on, flips, due = switches
    results = np.zeros((3, found.shape[1]), np.int64)
    start = stop = size = distinct = flipped = 0
    for row in range(found.shape[1]):
        low, high = found[0, row], found[1, row]
        if low == high:
            continue
        for flip in range(max(flipped, due[0, row]), due[1, row]):
            event = int(flips[flip])
            on[event] = not on[event]
            if start <= event < stop:
                more, new = _tally(ranks[event], 1 if on[event] else -1, counts, sums)
                size, distinct = size + more, distinct + new
        leaving = (start, min(stop, low), -1), (max(start, high), stop, -1)
        entering = (low, min(high, start), 1), (max(low, stop), high, 1)
        for first, beyond, change in leaving + entering:
            for event in range(first, beyond):
                if on[event]:
                    more, new = _tally(ranks[event], change, counts, sums)
                    size, distinct = size + more, distinct + new
        start, stop, flipped = low, high, due[1, row]
        if size:
            results[0, row] = distinct
            results[1, row] = _rank_after(sums, (size - 1) >> 1)
            results[2, row] = _rank_after(sums, size >> 1)
    return results


@njit(cache=True, nogil=True)
def grow_episodes(arrivals: Integers, reaches: Integers, sums: Integers, steps: Integers) -> None:
    """Adds events one by one; each ties together those from itself up to its reach.

    Each step makes an episode, which replaces those that it absorbs. `steps` is filled with that episode's first event,
    its reach and, if there is one, the step that replaced it. `sums` is an empty Fenwick tree, for the first events.
    """
    made_by, episodes = np.empty(len(reaches), np.int64), 0
    for step in range(len(arrivals)):
        first = int(arrivals[step])
        reach, before, place = reaches[first], 0, first + 1
        while place:
            before += sums[place]
            place &= place - 1
        if before and steps[1, made_by[_rank_after(sums, before - 1)]] > first:
            before -= 1
        while before < episodes:
            other = _rank_after(sums, before)
            if other >= reach:
                break
            first, reach = min(first, other), max(reach, steps[1, made_by[other]])
            steps[2, made_by[other]] = step
            _add(sums, other, -1)
            episodes -= 1
        _add(sums, first, 1)
        episodes += 1
        made_by[first], steps[0, step], steps[1, step] = step, first, reach
