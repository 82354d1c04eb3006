"""Where each of many ids stands among the patients' own: a position, or UNKNOWN, in a new array."""

from itertools import count

import numpy as np
import polars as pl
from numba import njit

from ..dataset import Integers
from .kernels import UNKNOWN

_MOST_SPREAD = 128  # numbers per id, up to which a bit for each number is smaller than a hash table
_SMALLEST = np.array([0, 0, *(10**digits for digits in range(1, 19)), np.iinfo(np.int64).max])  # by length


def as_numbers(ids: pl.Series) -> Integers:
    """Negative for an id that is not a whole number as that is usually written: 007 and +7 are not 7."""
    numbers = ids.cast(pl.Int64, strict=False)
    found = (numbers.fill_null(-1) if numbers.has_nulls() else numbers).to_numpy()
    if ids.dtype != pl.String:
        return found
    lengths = ids.str.len_bytes().fill_null(0).to_numpy()
    return np.where((found >= _SMALLEST.take(lengths, mode="clip")) & (lengths < len(_SMALLEST) - 1), found, -1)


class NumberFinder:
    def __init__(self, ids: Integers) -> None:
        """They rise, from 0 or more."""
        self._first, span = int(ids[0]), int(ids[-1] - ids[0])
        self._is_close = span < _MOST_SPREAD * len(ids)
        if self._is_close:
            self._table = np.zeros((span >> 5) + 1, np.int64)
            _mark(self._table, ids)
        else:
            self._table = _hash_table(ids)

    def find(self, ids: pl.Series) -> Integers:
        numbers = _fixed(as_numbers(ids))
        return _look_up_marked(self._table, self._first, numbers) if self._is_close else _look_up(self._table, numbers)


class TextFinder:
    """An id is known by 128 bits of hash, as a file is: half find its patient, and half confirm that.

    Comparing the texts themselves would take twice as long as all the rest.
    """

    def __init__(self, ids: pl.Series) -> None:
        """They are distinct."""
        self._checks = _hashes(ids, 0)
        for seed in count(1):
            self._seed, self._table = seed, _hash_table(_hashes(ids, seed))
            if np.count_nonzero(self._table[:, 1] != UNKNOWN) == len(ids):  # else two have the same hash
                break

    def find(self, ids: pl.Series) -> Integers:
        texts = ids.cast(pl.String)
        found = _look_up(self._table, _hashes(texts, self._seed))
        found[self._checks.take(found) != _hashes(texts, 0)] = UNKNOWN
        return found


def _hashes(texts: pl.Series, seed: int) -> Integers:
    return _fixed(texts.hash(seed).to_numpy().view(np.int64))


def _fixed(numbers: Integers) -> Integers:
    """As Arrow's are, so that one compiled kernel serves both."""
    numbers.flags.writeable = False
    return numbers


@njit(cache=True, nogil=True)
def _mark(marks: Integers, ids: Integers) -> None:
    """For each 32 numbers, a bit for each that is an id, and above those the first one's patient. It stays in cache."""
    for patient in range(len(ids)):
        place = ids[patient] - ids[0]
        marks[place >> 5] = (marks[place >> 5] or patient << 32) | 1 << (place & 31)


@njit(cache=True, nogil=True)
def _look_up_marked(marks: Integers, first: int, ids: Integers) -> Integers:
    patients = np.empty(len(ids), np.int32)
    for row in range(len(ids)):
        word, bit = np.uint64((ids[row] - first) >> 5), (ids[row] - first) & 31
        mark = marks[word] if word < np.uint64(len(marks)) else 0
        below, patient = mark & ((1 << bit) - 1), mark >> 32
        while below:  # compiled to one instruction that counts bits
            below &= below - 1
            patient += 1
        patients[row] = patient if (mark >> bit) & 1 else UNKNOWN
    return patients


def _hash_table(keys: Integers) -> Integers:
    table = np.full((2 << len(keys).bit_length(), 2), UNKNOWN, np.int64)
    _fill(table, keys)
    return table


@njit(cache=True, nogil=True)
def _slot(table: Integers, key: int) -> int:
    """Where the key is, or would go, in rows of (key, patient) whose number is a power of two."""
    last = len(table) - 1
    slot = (((key ^ (key >> 32)) * 0x2545F4914F6CDD1D) >> 30) & last
    while table[slot, 1] != UNKNOWN and table[slot, 0] != key:
        slot = (slot + 1) & last
    return slot


@njit(cache=True, nogil=True)
def _fill(table: Integers, keys: Integers) -> None:
    for patient in range(len(keys)):
        slot = _slot(table, keys[patient])
        table[slot, 0], table[slot, 1] = keys[patient], patient


@njit(cache=True, nogil=True)
def _look_up(table: Integers, keys: Integers) -> Integers:
    patients = np.empty(len(keys), np.int32)
    for row in range(len(keys)):
        patients[row] = table[_slot(table, keys[row]), 1]
    return patients
