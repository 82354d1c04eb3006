"""Functions of values, against Python's calendar, hand calculation and, for `round`, the same call in R 4."""

from datetime import date, timedelta

import polars as pl
import pytest


@pytest.mark.parametrize(
    ("expression", "cells", "expected"),
    [
        ("round(x, 1)", [0.15, 0.25, 0.35, 0.45, 0.55, 0.65, -1.15], [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, -1.1]),
        ("round(x)", [0.5, 1.5, -2.5, 1e300, 0, None], [0, 2, -2, 1e300, 0, None]),
        ("x / 0", [1, 0, -1], [float("inf"), None, float("-inf")]),
        ("x >= 1.5 * 0.8", [1.2, 1.19999999999, None], [True, False, None]),
        ("x * 3 in [0.3, 6]", [0.1, 2, 1, None], [True, True, False, None]),
        ("x != 1", [1, 2, None], [False, True, None]),
        ("x > 1 | missing(x)", [1, 2, None], [False, True, True]),
        ("x > 1 & !missing(x)", [1, 2, None], [False, True, False]),
        ("cut(x * 0.8, [1.2, 10])", [1, 1.5, 20, None], ["[-Inf,1.2)", "[1.2,10)", "[10,Inf)", None]),
        ('case(x < 1 ~ "low", x < 2 ~ "fair")', [0, 1, 2, None], ["low", "fair", None, None]),
        ("factor(x)", [2, 0.5, None], ["2", "0.5", None]),
        ("make_date(2021, 2, x)", [28, 29, 0, 1.5, None], [date(2021, 2, 28), None, None, None, None]),
    ],
)
def test_on_numbers(extracted, expression, cells, expected):
    study = f'data {{ patients = table("p", x = number) }} features {{ y = {expression} }}'
    assert extracted(study, p=pl.DataFrame({"x": cells}, {"x": pl.Float64}))["y"] == expected


def test_on_text(extracted):
    study = """data { patients = table("p", x = text) }
               features { stem = prefix(x, 4)  rest = strip(x, "e1")  early = x < "a"  filled = coalesce(x, "none") }"""
    assert extracted(study, p=pl.DataFrame({"x": ["e11.91", "Z", None]})).file.drop("id").rows() == [
        ("E119", "1.91", False, "e11.91"),
        ("Z", None, True, "Z"),
        (None, None, None, "none"),
    ]


def test_the_calendar(extracted):
    days = [date(1967, 12, 20) + timedelta(n) for n in range(2000)]
    study = """data { patients = table("p", x = date) }
               features { y = year(x)  m = month(x)  w = week(x)  later = x + 2mo }"""
    found = extracted(study, p=pl.DataFrame({"x": days}))
    assert found.file.select("y", "m", "w").rows() == [(d.year, d.month, d.isocalendar().week) for d in days]
    assert found["later"] == pl.Series(days).dt.offset_by("2mo").to_list()


def test_someone_born_on_a_leap_day_ages_on_the_last_of_february(extracted):
    study = """data { patients = table("p", birth = "born", seen = date) }
               cohort { index = seen }  features { years = age(birth) }"""
    seen = [date(2021, 2, 27), date(2021, 2, 28), date(2024, 2, 28), date(2024, 2, 29)]
    assert extracted(study, p=pl.DataFrame({"seen": seen, "born": date(2000, 2, 29)}))["years"] == [20, 21, 23, 24]
