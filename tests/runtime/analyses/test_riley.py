from math import exp
from pathlib import Path

import polars as pl
import pytest
from prespec.runtime.analyses import riley
from scipy.stats import norm

CASES = pl.read_csv(Path(__file__).with_name("sample_size.csv")).to_dicts()


@pytest.mark.parametrize("case", CASES)
def test_criteria_agree_with_pmsampsize(case):
    if case["rate"] is None:
        found = riley.for_flag(case["parameters"], case["prevalence"], case["r2"])
        assert found.for_precision == case["precision"]
    else:
        found = riley.for_time(case["parameters"], case["rate"], case["follow_up"], case["horizon"], case["r2"])
    assert (found.for_shrinkage, found.required) == (case["shrinkage"], case["needed"])
    # For a time to an event, pmsampsize finds the maximum R² from whole events among 10,000 people.
    assert found.for_optimism == pytest.approx(case["optimism"], abs=1)
    assert found.max_r2 == pytest.approx(case["max_r2"], abs=2e-4)


def test_the_published_examples():
    assert riley.for_flag(24, 0.174, 0.288).required == 662
    assert riley.for_time(30, 0.065, 2.07, 2, 0.051).required == 5143


def test_the_third_criterion_for_times_is_the_fewest_rows_within_the_margin():
    def margin(rows, rate=0.2, follow_up=3, horizon=2):
        low = rate - norm.ppf(0.975) * (rate / (rows * follow_up)) ** 0.5
        return exp(-low * horizon) - exp(-rate * horizon)

    rows = riley.for_time(1, 0.2, 3, 2, None).for_precision
    assert margin(rows) <= 0.05 < margin(rows - 1)


def test_r2_defaults_to_a_share_of_its_maximum_and_cannot_exceed_it():
    assert riley.for_flag(5, 0.5, None).r2 == pytest.approx(0.15 * 0.75)
    assert riley.for_flag(5, 0.01, 0.3) is None
