"""Counts patients in groups of rows, in time proportional to the rows."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..dataset import Floats, Integers
from .matrix import Positions


def patients_by(patient: Integers, groups: Integers, size: int, copies: Floats | None = None) -> Integers:
    """How many patients the rows of each group belong to. Each counts as the `copies` of their first row in it."""
    if patient.max(initial=0) > 16 * len(patient):  # a few rows must not pay for a table of all the patients
        patient = np.unique(patient, return_inverse=True)[1]
    firsts = _firsts(np.array(patient, np.int32), np.array(groups, np.int32)) if len(patient) else slice(0)
    return np.bincount(groups[firsts], None if copies is None else copies[firsts], size).astype(np.int64)


@njit(cache=True, nogil=True)
def _firsts(patient: NDArray[np.int32], groups: NDArray[np.int32]) -> Positions:
    """Each patient's first row in each group. A counting sort brings a patient's rows together."""
    patients, size = 0, 0
    for row in range(len(patient)):
        patients, size = max(patients, patient[row] + 1), max(size, groups[row] + 1)
    ends, order, latest = np.zeros(patients + 1, np.int64), np.zeros(len(patient), np.int64), np.zeros(size, np.int64)
    for own in patient:
        ends[own + 1] += 1
    for own in range(patients):
        ends[own + 1] += ends[own]
    for row, own in enumerate(patient):
        order[ends[own]] = row
        ends[own] += 1
    found, start = 0, 0
    for own in range(patients):
        for row in order[start : ends[own]]:
            order[found] = row
            found += latest[groups[row]] <= own
            latest[groups[row]] = own + 1
        start = ends[own]
    return order[:found]
