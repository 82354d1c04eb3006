"""Many rows per patient, whose windows move back and forth, against a plain reading of each window."""

import math
import statistics

import numpy as np
import polars as pl
import pytest
from prespec.runtime.extraction import kernels, seeing, sweeps

OFFSETS = np.array([0, 0, 1, 200, 200, 237])


@pytest.fixture(scope="module")
def swept():
    random = np.random.default_rng(3)
    times = np.concatenate([np.sort(random.integers(0, 50, size)) for size in np.diff(OFFSETS)]).astype(float)
    owners = np.repeat(np.arange(5), 80)
    opens = np.tile(np.append(np.arange(40.0), random.integers(-5, 55, 40)), 5)
    closes = np.where(random.random(400) < 0.05, np.nan, opens + random.integers(-2, 30, 400))
    inside = [
        [event for event in range(OFFSETS[owner], OFFSETS[owner + 1]) if start <= times[event] < stop]
        for owner, start, stop in zip(owners, opens, closes, strict=True)
    ]
    return owners, kernels.windows(times, OFFSETS, owners, opens, closes), inside


def test_windows(swept):
    _, found, inside = swept
    assert [list(range(*window)) for window in found.T] == inside


@pytest.mark.parametrize(
    ("kind", "summary", "fewest"),
    [
        (sweeps.SUM, math.fsum, 0),
        (sweeps.MEAN, statistics.mean, 1),
        (sweeps.SD, statistics.stdev, 2),
        (sweeps.MINIMUM, min, 1),
    ],
)
def test_summaries_keep_their_digits_beside_huge_values(swept, kind, summary, fewest):
    owners, found, inside = swept
    values = 1e9 + np.random.default_rng(4).normal(0, 1e-3, OFFSETS[-1])
    values[[3, 90]] = 1e25, -1e25
    expected = [summary(values[events].tolist()) if len(events) >= fewest else math.nan for events in inside]
    results = sweeps.accumulate(kind, (values, values), (OFFSETS, owners), found, all_on(found), np.empty((800, 6)))
    assert results == pytest.approx(expected, rel=1e-13, nan_ok=True)


def all_on(found):
    return np.ones(OFFSETS[-1], bool), np.zeros(0, np.int64), np.zeros_like(found)


def test_distinct_and_middle_ranks(swept):
    _, found, inside = swept
    ranks = np.random.default_rng(5).integers(0, 15, OFFSETS[-1])
    results = sweeps.slide(ranks, found, all_on(found), np.zeros(15, np.int64), np.zeros(16, np.int64))
    assert results.T.tolist() == [
        [len(set(seen)), statistics.median_low(seen), statistics.median_high(seen)] if seen else [0, 0, 0]
        for seen in (ranks[events].tolist() for events in inside)
    ]


@pytest.mark.parametrize("pairs_at_once", [2, 1000])
def test_events_as_each_row_sees_them(extracted, monkeypatch, pairs_at_once):
    monkeypatch.setattr(seeing, "PAIRS_AT_ONCE", pairs_at_once)
    study = """
    data {
      patients = table("patients", id = "id", usual = number)
      stays = events("stays", id = "id", time = "day", end = "until", value = "v", went = text(known = "end"))
    }
    cohort { index = 2020-06-01 }
    features {
      high = sum(stays[value > usual, time <= index]$value)
      unfinished = count(stays[missing(end), time <= index])
      went_to = last(stays[time <= index])$went
    }"""
    stays = """id,day,until,v,went | 1,2020-01-01,2020-02-01,1,home | 1,2020-05-01,2020-06-02,5,hospice
               | 2,2020-01-01,,4,home | 2,2020-02-01,2020-06-01,6,ward | 2,2020-07-01,,9,home | 3,2020-01-01,,9,home"""
    found = extracted(study, patients=pl.DataFrame({"id": [1, 2, 3], "usual": [1, 3, None]}), stays=stays)
    assert found.file.drop("id", "index").rows() == [(5, 1, None), (10, 1, "ward"), (0, 1, None)]
