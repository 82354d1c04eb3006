"""The health system's tables, as a site would hold them."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial

import numpy as np
import polars as pl

from ..dataset import Integers
from . import general_care, mental_health, mortality
from .catalogue import BOROUGHS, ETHNICITIES
from .draws import CLOSES, stream, texts
from .people import NEVER, People, draw_people

TEAMS_PER_BOROUGH = 3


class LazyTables(Mapping[str, pl.DataFrame]):
    """Makes a table when it is first read, since most studies read few."""

    def __init__(self, makers: dict[str, Callable[[], pl.DataFrame]]) -> None:
        self._makers = {name: cache(make) for name, make in makers.items()}

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self._makers[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


def generate(patients: int, seed: int) -> Mapping[str, pl.DataFrame]:
    """The tables that `specs/synthetic.study` maps. They depend on the two arguments alone."""
    people = draw_people(patients, seed)
    death = mortality.draw_deaths(people)

    def table(draw: Callable[[People], pl.DataFrame], time: str = "date", end: str = "") -> Callable[[], pl.DataFrame]:
        return lambda: _recorded(draw(people), death).rename({"day": time, "end": end}, strict=False)

    return LazyTables(
        {
            "patients": partial(_patients, people, death),
            "diagnoses": table(general_care.diagnoses),
            "claims": table(general_care.claims),
            "medications": table(general_care.medications),
            "labs": table(general_care.labs),
            "contacts": table(general_care.contacts),
            "admissions": table(general_care.admissions, "admitted", "discharged"),
            "referrals": table(mental_health.referrals, "opened", "closed"),
            "assessments": table(mental_health.assessments),
            "crises": table(mental_health.crises),
            "death_certificates": table(partial(mortality.certificates, death=death)),
            "population_mortality": mortality.population_rates,
        }
    )


def _recorded(events: pl.DataFrame, death: Integers) -> pl.DataFrame:
    """Nothing begins after death or the close of the records. Death ends a stay; the close leaves it open."""
    events = events.with_columns(death=death[events["who"].to_numpy()])
    events = events.filter(pl.col("day") <= pl.min_horizontal("death", CLOSES))
    if "end" in events.columns:
        events = events.with_columns(end=_date_if_come(pl.min_horizontal("end", "death")))
    return events.select(
        (pl.col("who").cast(pl.Int64) + 1).alias("patient_id"),
        pl.col("day").cast(pl.Date),
        pl.exclude("who", "day", "death"),
    )


def _date_if_come(day: pl.Expr) -> pl.Expr:
    return pl.when(day < NEVER).then(day).cast(pl.Date)


def _patients(people: People, death: Integers) -> pl.DataFrame:
    random, size = stream(people.seed, "patients"), len(people)
    thresholds = np.cumsum([borough.ethnicities[:-1] for borough in BOROUGHS.values()], axis=1)
    ethnicity = (random.random((size, 1)) >= thresholds[people.borough]).sum(axis=1)
    teams = [f"{borough} {n + 1}" for borough in BOROUGHS for n in range(TEAMS_PER_BOROUGH)]
    return pl.DataFrame(
        {
            "patient_id": np.arange(1, size + 1),
            "birth_date": pl.Series(people.birth).cast(pl.Date),
            "death_date": death,
            "gender": texts(("F", "M"), people.male.astype(np.int8)),
            "ethnicity": texts(ETHNICITIES, ethnicity),
            "borough": texts(list(BOROUGHS), people.borough),
            "team": texts(teams, people.borough * TEAMS_PER_BOROUGH + random.integers(TEAMS_PER_BOROUGH, size=size)),
            "disability": random.random(size) < people.need / (people.need + 9),
        }
    ).with_columns(_date_if_come(pl.col("death_date")))
