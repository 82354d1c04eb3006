"""Seeded inputs. Each function fills a folder, and its sizes are those of scale 1."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.random import Generator

Maker = Callable[[Path, Generator, float], None]

MEDS_SHARDS = 5
_MINUTES_A_DAY = 1440


def weekly(folder: Path, random: Generator, scale: float) -> None:
    """17,122 patients and 5.8M events, in no order, as in a warehouse's export."""
    n, end = int(17_122 * scale), _day("2018-12-31")
    start = random.integers(_day("2011-01-01"), _day("2017-01-01"), n)
    _write(folder / "patients.parquet", id=np.arange(n))
    for name, letter, kinds, rows in ("contacts", "C", 50, 4_800_000), ("scores", "S", 48, 1_000_000):
        who = random.permutation(_owners(random, _shares(random, n), int(rows * scale)))
        columns = {
            "id": who,
            "date": _dates(random.integers(start[who], end + 1)),
            "code": pa.array([f"{letter}{k:02}" for k in range(kinds)]).take(_skewed(random, kinds, len(who))),
        }
        if name == "scores":
            columns["value"] = random.integers(0, 41, len(who)) / 2
        _write(folder / f"{name}.parquet", **columns)


def population(folder: Path, random: Generator, scale: float) -> None:
    """1M patients and 50M diagnoses of 20,000 codes, in no order."""
    n = int(1_000_000 * scale)
    entered = random.integers(_day("2010-01-01"), _day("2020-01-01"), n)
    died = _dates(entered + random.integers(1, 3000, n), random.random(n) > 0.1)
    _write(folder / "patients.parquet", id=np.arange(n), entered=_dates(entered), died=died)
    codes = [f"{a}{b:02}.{c}" for a in "ABCDEFGHIJKLMNOPQRST" for b in range(100) for c in range(10)]
    ranked, shares = pa.array(random.permutation(codes).tolist()), _shares(random, n)
    schema = pa.schema({"id": pa.int64(), "date": pa.date32(), "code": pa.string()})
    with pq.ParquetWriter(folder / "diagnoses.parquet", schema) as file:
        for _ in range(25):
            who = random.permutation(_owners(random, shares, 2 * n))
            when = _dates(random.integers(_day("2000-01-01"), _day("2024-01-01"), len(who)))
            file.write_table(pa.table([who, when, ranked.take(_skewed(random, len(codes), len(who)))], schema=schema))


def registry(folder: Path, random: Generator, scale: float) -> None:
    """91,199 patients with about 2,000 events and 220 diagnoses, one row each."""
    n = int(91_199 * scale)
    weights = 1 / (np.arange(220) + 3)
    subdivision = random.choice(220, n, p=weights / weights.sum())
    spectrum, ethnicity = subdivision % 11, random.choice(5, n, p=[0.6, 0.2, 0.08, 0.04, 0.08])
    age, male = random.gamma(4, 8, n).round(1), random.random(n) < 0.5
    risk = 0.012 * age + 0.5 * male - 0.012 * age * male + np.array([0, 1, 0.5, 0.6, 0.4])[ethnicity]
    hazard = np.exp(risk + random.normal(0, 0.9, 11)[spectrum] + random.normal(0, 0.3, 220)[subdivision])
    onset, followed = random.exponential(80_000 * hazard.mean() / hazard), random.integers(365, 3287, n)
    columns = {
        "age": age,
        "male": male * 1,
        "ethnicity": [f"e{k}" for k in ethnicity],
        "spectrum": [f"s{k}" for k in spectrum],
        "subdivision": [f"d{k}" for k in subdivision],
        "days": np.ceil(np.minimum(onset, followed)).astype(int),
        "event": (onset <= followed) * 1,
    }
    pl.DataFrame(columns).write_csv(folder / "patients.csv")


def meds(folder: Path, random: Generator, scale: float) -> None:
    """250,000 subjects and 50M events, each subject's together and in order of time, as the standard asks."""
    each = int(250_000 * scale / MEDS_SHARDS)
    for part in "data/train", "metadata":
        (folder / part).mkdir(parents=True)
    for shard in range(MEDS_SHARDS):
        events = _meds_events(random, each).with_columns(pl.col("subject_id") + shard * each)
        pq.write_table(events.to_arrow(compat_level=pl.CompatLevel.oldest()), folder / f"data/train/{shard}.parquet")
    subjects = np.arange(each * MEDS_SHARDS)
    _write(folder / "metadata/subject_splits.parquet", subject_id=subjects, split=["train"] * len(subjects))


def _meds_events(random: Generator, n: int) -> pl.DataFrame:
    """For each subject on average: a sex, a birth, four stays, and 190 tests, diagnoses and drugs, over five years."""
    subjects, shares, span = np.arange(n), _shares(random, n), 1826 * _MINUTES_A_DAY
    start = random.integers(_day("2005-01-01"), _day("2018-01-01"), n) * _MINUTES_A_DAY

    def some(who: np.ndarray, minutes: np.ndarray | None, codes: Sequence[str]) -> pl.DataFrame:
        time = pl.lit(None if minutes is None else pl.Series(minutes * 60_000_000)).cast(pl.Datetime("us"))
        code = pl.Series(codes).gather(_skewed(random, len(codes), len(who)))
        return pl.DataFrame({"subject_id": who}).with_columns(time=time, code=code)

    who, admitted = _owners(random, shares, 190 * n), _owners(random, shares, 4 * n)
    arrived, dead = start[admitted] + random.integers(0, span, len(admitted)), subjects[random.random(n) < 0.1]
    left = arrived + random.integers(60, 14 * _MINUTES_A_DAY, len(admitted))
    kinds = [
        some(subjects, None, ["GENDER//F", "GENDER//M"]),
        some(subjects, start - random.integers(18 * 365, 90 * 365, n) * _MINUTES_A_DAY, ["MEDS_BIRTH"]),
        some(dead, start[dead] + span + 15 * _MINUTES_A_DAY, ["MEDS_DEATH"]),
        some(admitted, arrived, ["HOSPITAL_ADMISSION//EMERGENCY", "HOSPITAL_ADMISSION//ELECTIVE"]),
        some(admitted, left, ["HOSPITAL_DISCHARGE//HOME", "HOSPITAL_DISCHARGE//CARE_HOME"]),
        some(
            who,
            start[who] + random.integers(0, span // 360, len(who)) * 360,  # four rounds a day, so some share a time
            [f"{kind}//{k}" for k in range(3000) for kind in ("LAB", "DIAGNOSIS", "MEDICATION")],
        ),
    ]
    events = pl.concat(kinds).sort("subject_id", "time", maintain_order=True)
    values = pl.Series(random.normal(80, 20, len(events)).round(1), dtype=pl.Float32)
    return events.with_columns(numeric_value=pl.when(pl.col("code").str.starts_with("LAB")).then(values))


def csv(folder: Path, random: Generator, scale: float) -> None:
    """1M patients and 50M rows, 1.4 GB, in order of patient."""
    codes, n = pl.Series([f"{letter}{k:03}" for letter in "ABEIJK" for k in range(400)]), int(20_000 * scale)
    with (folder / "events.csv").open("wb") as file:
        for part in range(50):
            who = _owners(random, np.full(n, 1 / n), 50 * n) + part * n + 1_000_000
            values = np.where(random.random(len(who)) < 0.5, np.nan, random.normal(80, 20, len(who)).round(1))
            columns = {
                "patient_id": who,
                "date": _dates(random.integers(_day("2003-01-01"), _day("2022-01-01"), len(who))),
                "code": codes.gather(random.integers(0, len(codes), len(who))),
                "value": pl.Series(values, nan_to_null=True),
            }
            pl.DataFrame(columns).write_csv(file, include_header=part == 0)


def _day(text: str) -> int:
    return int(np.datetime64(text, "D").astype(int))


def _dates(days: np.ndarray, missing: np.ndarray | None = None) -> pa.Array:
    return pa.array(days.astype(np.int32), pa.date32(), mask=missing)


def _skewed(random: Generator, kinds: int, n: int) -> np.ndarray:
    """n numbers below `kinds`, each k with a chance of about 1 / (k + 3): a few are common and most are rare."""
    drawn = 2.5 * ((kinds + 2.5) / 2.5) ** random.random(n) - 2.5
    return drawn.astype(np.int32).clip(max=kinds - 1)


def _shares(random: Generator, patients: int) -> np.ndarray:
    """Each patient's share of the events."""
    activity = random.lognormal(0, 1, patients)
    return activity / activity.sum()


def _owners(random: Generator, shares: np.ndarray, events: int) -> np.ndarray:
    """Each event's patient, in order of patient."""
    return np.repeat(np.arange(len(shares)), random.multinomial(events, shares))


def _write(file: Path, **columns: object) -> None:
    pq.write_table(pa.table(columns), file)
