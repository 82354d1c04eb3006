"""Ids against a dictionary, and the order of events against Python's sort."""

import math

import numpy as np
import polars as pl
import pytest
from prespec.runtime.extraction import finders
from prespec.runtime.extraction.patients import Patients
from prespec.runtime.extraction.timeline import in_order

LOOKALIKES = ["007", "+7", "7 ", "7.0", "-0", "00", "", "9" * 19, "0" * 19 + "7", None]


def assert_found_by_text(patients, asked):
    places = {str(own): place for place, own in enumerate(patients.ids)}
    assert patients.find(asked).tolist() == [places.get(str(own), -1) for own in asked]


@pytest.mark.parametrize("spread", [1, 3, 100, 10**15])
def test_numbers_are_found_however_far_apart(spread):
    ids = np.append(np.random.default_rng(1).integers(5, 300 * spread, 300), 7)
    patients = Patients(pl.Series(ids))
    assert patients.ids.to_list() == sorted(set(ids.tolist()))
    asked = pl.Series([*ids, *(ids + 1), *(ids - 32), 0, -1, -(2**63), 2**63 - 1, None])
    assert_found_by_text(patients, asked)
    assert_found_by_text(patients, pl.concat([asked.cast(pl.String), pl.Series(LOOKALIKES)]))


@pytest.mark.parametrize("extra", ["007", "+7", "-7", "9" * 19, "a" * 70])
def test_ids_that_are_not_plain_numbers_stay_text(extra):
    patients = Patients(pl.Series([extra, "7", "10", "7"]))
    assert patients.ids.to_list() == sorted({extra, "7", "10"}, key=lambda text: (len(text), text))
    assert_found_by_text(patients, pl.Series([*LOOKALIKES, extra, extra + "a", "7", "10"]))
    assert_found_by_text(patients, pl.Series([7, -7, 8, None]))


def test_equal_hashes_do_not_confuse_patients(monkeypatch):
    hashes = finders._hashes

    def by_length(texts, seed):
        return finders._fixed(texts.str.len_bytes().to_numpy().astype(np.int64)) if seed == 1 else hashes(texts, seed)

    monkeypatch.setattr(finders, "_hashes", by_length)
    for ids in (["a", "b", "cc"], ["a", "cc"]):
        assert_found_by_text(Patients(pl.Series(ids)), pl.Series(["a", "b", "cc", "dd"]))


@pytest.mark.parametrize("extremes", [[], [math.nan], [-math.inf, math.inf, math.nan], [-1.7e308, 1.7e308]])
def test_times_a_microsecond_apart_are_in_order(extremes):
    random = np.random.default_rng(2)
    times = random.choice([*(1.6e9 + np.arange(5) / 1e6), *random.uniform(0, 2e9, 5), *extremes], 500)
    patient, values = random.integers(0, 2**20, 4)[random.integers(0, 4, 500)], random.integers(0, 3, 500) / 2
    events = [
        (p, not math.isnan(t), 0 if math.isnan(t) else t, v) for p, t, v in zip(patient, times, values, strict=True)
    ]
    order, repeats = in_order(patient, [times, values])
    assert [events[place] for place in order] == sorted(events)
    assert repeats == len(events) - len(set(events))


def test_text_ids_in_runs_are_found_row_by_row():
    ids = pl.Series(["9"] * 5 + [None] * 4 + ["007"] * 3 + ["7"] + ["8"] * 6 + ["9"] * 2)
    stored = ids.to_arrow(compat_level=pl.CompatLevel.oldest())[2:]
    assert Patients(pl.Series(["7", "9"])).find_stored(stored).tolist() == [1] * 3 + [-1] * 7 + [0] + [-1] * 6 + [1] * 2
