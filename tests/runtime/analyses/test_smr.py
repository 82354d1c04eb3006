import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from prespec.compiler import StudyError, compile_text
from prespec.runtime.api import run
from reading import workbook
from scipy.stats import chi2

STUDY = """
data {{
  patients = table("patients", id = "id", death = "died", start = date, left = date, years = number, sex = text)
  visits = events("visits", id = "id", time = "day")
  population = rates("rates", age = "age", sex = "sex", year = "year", rate = "rate")
}}
cohort {{ index = {index}  follow_up = left }}
analyses {{ excess = smr(time_to(death), rates = population, age = years + (index - start) / 1y, {options}) }}
report {{ disclosure = "{policy}" }}
"""
RATES = pl.DataFrame(
    {"sex": sex, "year": year, "age": age, "rate": (age / 1000 + (year - 2000) / 100) * (2 if sex == "M" else 1)}
    for sex in "FM"
    for year in (2001, 2002, 2003)
    for age in (40, 50, 52)
)


def people(count=41, deaths=13):
    random = np.random.default_rng(1)
    start = [date(2000, 1, 1) + timedelta(int(days)) for days in random.integers(900, size=count)]
    left = [day + timedelta(int(days)) for day, days in zip(start, random.integers(200, 1500, count), strict=True)]
    died = left[:deaths] + [None] * (count - deaths)
    sex, years = random.choice(["F", "M"], count), random.uniform(47, 54, count)
    return pl.DataFrame({"id": range(count), "start": start, "left": left, "died": died, "years": years, "sex": sex})


def smr(patients, rates=RATES, index="start", options="sex = sex", policy="none"):
    visits = pl.concat(patients.select("id", day=pl.col("start") + timedelta(days)) for days in (0, 50, 100))
    plan = compile_text(STUDY.format(index=index, options=options, policy=policy))
    return run(plan, {"patients": patients, "rates": rates, "visits": visits}).excess.iloc[0]


def rate(sex, age, day):
    band = max(start for start in (40, 50, 52) if start <= age)
    return (band / 1000 + min(max(day.year - 2000, 1), 3) / 100) * (2 if sex == "M" else 1)


def test_person_time_agrees_with_a_count_day_by_day():
    expected = sum(
        rate(p["sex"], p["years"] + (day + 0.5) / 365.25, p["start"] + timedelta(day)) / 365.25
        for p in people().to_dicts()
        for day in range((p["left"] - p["start"]).days)
    )
    found = smr(people())
    assert (found.observed, found.expected) == (13, pytest.approx(expected, rel=1e-4))
    limits = chi2.ppf([0.025, 0.975], [26, 28]) / 2 / found.expected
    assert [found.estimate, found.lower, found.upper] == pytest.approx([13 / found.expected, *limits])


def test_overlapping_rows_count_each_day_and_each_death_once():
    once, thrice = smr(people()), smr(people(), index="each(visits$time)")
    assert (thrice.observed, thrice.expected) == (once.observed, pytest.approx(once.expected))
    with pytest.raises(StudyError, match="several rows"):
        smr(people(), index="each(visits$time)", options='method = "headcount"')


def test_the_head_count_takes_one_year_at_the_index():
    expected = sum(rate(sex, p["years"], p["start"]) / 2 for p in people().to_dicts() for sex in "FM")
    found = smr(people(), options='method = "headcount"')
    assert (found.expected, found.upper) == pytest.approx((expected, (13 + 1.96 * 13**0.5) / expected))


def test_the_ratio_does_not_give_the_exact_count_away():
    found = smr(people(), policy="opensafely")
    assert found.observed == 15 == pytest.approx(found.estimate * found.expected)
    assert smr(people(deaths=3), policy="opensafely")[["observed", "estimate", "lower", "upper"]].isna().all()


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        (RATES.filter(sex="F"), 'no sex "M"'),
        (RATES.filter(pl.col("age") > 40), "no ages below 50"),
        (RATES[1:], 'no rate for age 40, sex "F", year 2001'),
        (pl.concat([RATES, RATES[:1]]), "several rates for age 40"),
        (RATES.with_columns(pl.col("rate") * 1000), "per 1,000|above 5"),
        (RATES.with_columns(pl.col("rate").shift()), "no `rate`"),
        (RATES[:0], "no rates"),
        (RATES.with_columns(year=pl.format("{}-2003", "year")), "within another"),
        (RATES.with_columns(pl.col("year") + 0.5), "not calendar years"),
    ],
)
def test_faults_of_the_rates_are_named(rates, message):
    with pytest.raises(StudyError, match=message):
        smr(people(), rates)


def published(folder, headings, header):
    """RATES with a sheet for each three years, and the sexes side by side."""

    def row(year, age):
        rates = iter(rate(sex, age, date(year, 1, 1)) for sex in "MF")
        return [next(rates) if name == "mx" else 0.5 if name == "qx" else name and age for name in header]

    sheets = {
        f"{year - 1}-{year + 1}": [["Life tables"], [], headings, header, *(row(year, age) for age in (40, 50, 52))]
        for year in (2003, 2002, 2001)
    }
    workbook(folder / "life.xlsx", Contents=[["mx", "is a rate"]], **sheets)
    people().write_parquet(folder / "patients.parquet")
    declared = f'rates("life.xlsx/????-????", year = "(sheet)", sex = "(heading)", age = "{header[0]}", rate = "mx")'
    study = STUDY.format(index="start", options='sex = if_else(sex == "M", "Males", "Females")', policy="none")
    return run(compile_text(re.sub(r"rates\(.*", declared, study)), folder).excess.iloc[0]


@pytest.mark.parametrize(
    ("headings", "header"),
    [
        (["Age", "Males", None, None, "Females"], ["x", "mx", "qx", None, "mx", "qx"]),
        (["Males", None, None, None, "Females"], ["age", "mx", "qx", None, "age", "mx", "qx"]),
    ],
)
def test_a_life_table_serves_as_it_is_published(tmp_path, headings, header):
    assert published(tmp_path, headings, header).expected == pytest.approx(smr(people()).expected)


def test_headings_that_do_not_start_their_blocks_are_refused(tmp_path):
    with pytest.raises(StudyError, match="once under each heading"):
        published(tmp_path, ["Age", None, "Males", None, "Females"], ["x", "mx", "qx", "mx", "qx"])
