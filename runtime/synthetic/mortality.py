"""Who dies, when, and of what.

On 1 January of every fifth year each patient's hazard is set from their record as it then stands. Until the next
such day it rises at one rate for everyone. So from that day, for five years, a Cox model is exactly true.
"""

import numpy as np
import polars as pl

from ..dataset import Floats, Integers
from . import general_care, triggers
from .catalogue import ASSAYS, BOROUGHS, CONDITIONS
from .draws import DAYS_PER_YEAR, FIRST_YEAR, LAST_YEAR, choose, day, events, stream, texts
from .people import NEVER, People

HAZARD_RATIOS = {
    "age": 1.08,  # per completed year
    "male": 1.4,
    "admitted": 1.7,  # in the past year
    "albumin": 0.94,  # per g/L of the past two years' last test; with no result, as if it were average
    "croydon": 1.25,  # a difference between boroughs that case mix does not explain
    # Ever diagnosed:
    "diabetes": 1.5,
    "heart_failure": 2.2,
    "copd": 1.8,
    "schizophrenia": 2.0,
    "cancer": 2.5,
    "dementia": 2.4,
    "delirium": 3.0,
    "alcohol": 2.2,
}
HAZARD_AT_60 = 0.005  # per year, with no other risk factor
POPULATION_RATIO = 2.0  # of the population's rates to that hazard: about what the other risk factors add on average
PERIOD = 5  # years
FATAL = [name for name in HAZARD_RATIOS if name in CONDITIONS]


def draw_deaths(people: People) -> Integers:
    """Each patient's day of death, or NEVER."""
    random = stream(people.seed, "deaths")
    admissions = people.before_leaving(general_care.admissions(people))
    albumin = people.before_leaving(general_care.results(people, "albumin"))
    ageing = np.log(HAZARD_RATIOS["age"])
    death = np.full(len(people), NEVER, dtype=np.int32)
    for year in range(FIRST_YEAR, LAST_YEAR + 1, PERIOD):
        factors = _risk_factors(people, year, admissions, albumin)
        hazard = HAZARD_AT_60 * np.exp(sum(np.log(ratio) * factors[name] for name, ratio in HAZARD_RATIOS.items()))
        years = np.log1p(ageing * random.exponential(size=len(people)) / hazard) / ageing  # Gompertz
        when = day(year) + 1 + (years * DAYS_PER_YEAR).astype(np.int32)
        death = np.where(when <= day(year + PERIOD), np.minimum(death, when), death)
    return death


def _risk_factors(people: People, year: int, admissions: pl.DataFrame, albumin: pl.DataFrame) -> dict[str, Floats]:
    def past(years: int) -> pl.Expr:
        return pl.col("day").is_between(day(year - years), day(year), closed="right")

    admitted, excess = np.zeros(len(people)), np.zeros(len(people))
    admitted[admissions.filter(past(1))["who"].to_numpy()] = 1
    latest = albumin.filter(past(2)).sort("day", "value").unique("who", keep="last").drop_nulls("value")
    excess[latest["who"].to_numpy()] = latest["value"].to_numpy() - ASSAYS["albumin"].mean
    # On 1 January, those born on any other day have not had this year's birthday.
    age = year - 1 - pl.Series(people.birth - 1).cast(pl.Date).dt.year().to_numpy()
    factors = {
        "age": age - 60,
        "male": people.male,
        "admitted": admitted,
        "albumin": excess,
        "croydon": people.borough == list(BOROUGHS).index("Croydon"),
        **{name: people.onsets[name] <= day(year) for name in FATAL},
    }
    return {name: factor.astype(float) for name, factor in factors.items()}


def certificates(people: People, death: Integers) -> pl.DataFrame:
    """The underlying cause: often a fatal condition that the patient had, otherwise a common one.

    Suicide is the likelier the higher the patient's rate of self-harm.
    """
    random = stream(people.seed, "death certificates")
    who = np.flatnonzero(death < NEVER)
    cause = choose(random, {"I21.9": 0.35, "I64": 0.25, "J18.9": 0.28, "X59.9": 0.08}, len(who))
    for name in FATAL:
        blamed = (people.onsets[name][who] <= death[who]) & (random.random(len(who)) < 1 - 1 / HAZARD_RATIOS[name])
        cause = cause.scatter(np.flatnonzero(blamed), CONDITIONS[name].codes[0][0])
    harm = triggers.self_harm_rate(people.onsets, who, death[who])
    cause = cause.scatter(np.flatnonzero(random.random(len(who)) < harm / (harm + 0.2)), "X70")
    return events(who, death[who], icd10=cause)


def population_rates() -> pl.DataFrame:
    """Deaths per person-year by sex, calendar year and year of age."""
    male, year, age = np.mgrid[:2, FIRST_YEAR : LAST_YEAR + 1, :101].reshape(3, -1)
    rate = POPULATION_RATIO * HAZARD_AT_60 * HAZARD_RATIOS["age"] ** (age - 60.0) * HAZARD_RATIOS["male"] ** male
    return pl.DataFrame({"sex": texts(("F", "M"), male), "year": year, "age": age, "rate": rate})
