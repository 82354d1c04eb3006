"""The product limit of two competing hazards, for many rows and many event times.

Over a stretch of times, the share of a row that stays free and the share that has the outcome are polynomials in
its two cumulative hazards. While those are small, a few terms give every digit, however many times the stretch holds.
"""

import numpy as np
from numba import njit

from ..dataset import Floats

_TERMS = 14
_SMALL = 0.5  # a cumulative hazard, at which the first term that is left out is 0.5^14 / 14!, or 7e-16
_FEW = 128  # times, which are as quickly taken one by one
_SPENT = 1e-17  # of a risk: so little left free cannot change it
_BLOCK = 256  # rows that stay in the cache through all the steps


def advance(steps: Floats, state: Floats) -> None:
    """`steps` are each cause's baseline hazard by time. `state`, which is updated, has four numbers by row.

    They are its hazard ratio for each cause, the share still free, and its risk. No row's result depends on another's.
    """
    if steps.shape[1] <= _FEW:
        return _one_by_one(np.ascontiguousarray(steps), state)
    totals = steps.sum(axis=1)
    small = state[0] * totals[0] + state[1] * totals[1] <= _SMALL
    if small.any():
        own = state.compress(small, axis=1)
        _at_once(_series(steps / np.where(totals > 0, totals, 1)[:, None]), totals, own)
        state[2:, small] = own[2:]
    if (rest := ~small & (state[2] > _SPENT * state[3])).any():
        own = state.compress(rest, axis=1)
        for half in np.array_split(steps, 2, axis=1):
            advance(half, own)
        state[2:, rest] = own[2:]


@njit(cache=True, nogil=True, error_model="numpy")
def _one_by_one(steps: Floats, state: Floats) -> None:
    """Where a row's two hazards add up to more than 1, they share what is left of it."""
    ratios, rival_ratios, free, risk = state[0], state[1], state[2], state[3]
    for start in range(0, len(free), _BLOCK):
        for time in range(steps.shape[1]):
            step, rival_step = steps[0, time], steps[1, time]
            for row in range(np.uint64(start), np.uint64(min(start + _BLOCK, len(free)))):
                hazard = step * ratios[row]
                either = hazard + rival_step * rival_ratios[row]
                risk[row] += free[row] * hazard / max(either, 1.0)
                free[row] *= max(1.0 - either, 0.0)


@njit(cache=True, nogil=True)
def _series(shares: Floats) -> Floats:
    """By the powers of the two hazards: the terms of the share that stays free, and of the risk over its own hazard."""
    terms = np.zeros((2, _TERMS + 1, _TERMS + 1))  # the power -1 is the last, and stays 0
    terms[0, 0, 0] = 1
    for time in range(shares.shape[1]):
        share, rival_share = shares[0, time], shares[1, time]
        for i in range(_TERMS - 1, -1, -1):
            for j in range(_TERMS - 1 - i, -1, -1):
                terms[1, i, j] += share * terms[0, i, j]
                terms[0, i, j] -= share * terms[0, i - 1, j] + rival_share * terms[0, i, j - 1]
    return terms


@njit(cache=True, nogil=True)
def _at_once(terms: Floats, totals: Floats, state: Floats) -> None:
    """Horner's rule in both hazards."""
    for start in range(0, state.shape[1], _BLOCK):
        count = min(_BLOCK, state.shape[1] - start)
        hazard, rival, inner, sums = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros((2, count))
        for row in range(count):
            hazard[row], rival[row] = totals[0] * state[0, start + row], totals[1] * state[1, start + row]
        for which in range(2):
            for i in range(_TERMS - 1, -1, -1):
                for j in range(_TERMS - 1 - i, -1, -1):
                    term = terms[which, i, j]
                    for row in range(count):
                        inner[row] = inner[row] * rival[row] + term
                for row in range(count):
                    sums[which, row], inner[row] = sums[which, row] * hazard[row] + inner[row], 0.0
        for row in range(count):
            state[3, start + row] += state[2, start + row] * hazard[row] * sums[1, row]
            state[2, start + row] *= sums[0, row]
