"""The health system's tables, as a site would hold them."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from ...compiler import refusal
from ..dataset import Integers
from . import crises, general_care, mental_health, mortality, psychosis
from .catalogue import BOROUGHS, ETHNICITIES
from .draws import CLOSES, stream, texts
from .people import NEVER, People, draw_people, ethnicities

TEAMS_PER_BOROUGH = 3
BLOCK = 100_000  # patients who are drawn together, which bounds the memory that drawing needs
RATES = "population_mortality"

Makers = dict[str, Callable[[], pl.DataFrame]]


class LazyTables(Mapping[str, pl.DataFrame]):
    """Makes a table when it is first read, since most studies read few."""

    def __init__(self, makers: Makers) -> None:
        self._makers = {name: cache(make) for name, make in makers.items()}

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self._makers[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


def generate(patients: int, seed: int) -> Mapping[str, pl.DataFrame]:
    """The tables that `specs/synthetic.study` maps. They depend on the two arguments alone."""
    blocks = list(_blocks(patients, seed))

    def whole(name: str) -> pl.DataFrame:
        return pl.concat((block[name]() for block in blocks), rechunk=False)

    return LazyTables({name: partial(whole, name) for name in blocks[0]} | {RATES: mortality.population_rates})


def write_parquet(folder: Path, patients: int, seed: int) -> None:
    """Writes the tables of `generate` into a new or empty folder, holding one block of patients at a time."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise refusal(f"{folder} exists and is not an empty folder", "name a new folder")
    for number, block in enumerate(_blocks(patients, seed)):
        for name, make in block.items():
            make().write_parquet(folder / name / f"part-{number:04}.parquet", mkdir=True)
    mortality.population_rates().write_parquet(folder / f"{RATES}.parquet")


def _blocks(patients: int, seed: int) -> Iterator[Makers]:
    for number, before in enumerate(range(0, patients, BLOCK)):
        block = _block(min(BLOCK, patients - before), seed + (number << 33))  # above any seed that a study can give
        yield {name: partial(_renumbered, make, before) for name, make in block.items()}


def _renumbered(make: Callable[[], pl.DataFrame], before: int) -> pl.DataFrame:
    return make().with_columns(pl.col("patient_id") + before)


def _block(patients: int, seed: int) -> Makers:
    people = draw_people(patients, seed)
    death = mortality.draw_deaths(people)

    def table(draw: Callable[[People], pl.DataFrame], time: str = "date", end: str = "") -> Callable[[], pl.DataFrame]:
        names = {"day": time, "end": end}
        return lambda: _recorded(people.before_leaving(draw(people)), death).rename(names, strict=False)

    return {
        "patients": partial(_patients, people, death),
        "diagnoses": table(general_care.diagnoses),
        "claims": table(general_care.claims),
        "medications": table(general_care.medications),
        "labs": table(general_care.labs),
        "contacts": table(general_care.contacts),
        "admissions": table(general_care.admissions, "admitted", "discharged"),
        "referrals": table(mental_health.referrals, "opened", "closed"),
        "assessments": table(mental_health.assessments),
        "appointments": table(mental_health.appointments),
        "crises": table(crises.crises),
        "psychiatric_register": table(psychosis.register),
        "death_certificates": lambda: _recorded(mortality.certificates(people, death), death).rename({"day": "date"}),
    }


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
    teams = [f"{borough} {n + 1}" for borough in BOROUGHS for n in range(TEAMS_PER_BOROUGH)]
    return pl.DataFrame(
        {
            "patient_id": np.arange(1, size + 1),
            "birth_date": pl.Series(people.birth).cast(pl.Date),
            "death_date": death,
            "left_date": np.where(people.left < death, people.left, NEVER),
            "gender": texts(("F", "M"), people.male.astype(np.int8)),
            "ethnicity": texts(ETHNICITIES, ethnicities(people)),
            "borough": texts(list(BOROUGHS), people.borough),
            "team": texts(teams, people.borough * TEAMS_PER_BOROUGH + random.integers(TEAMS_PER_BOROUGH, size=size)),
            "disability": random.random(size) < people.need / (people.need + 9),
        }
    ).with_columns(_date_if_come(pl.col("death_date")), _date_if_come(pl.col("left_date")))
