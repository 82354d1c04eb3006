from datetime import date

import polars as pl
import pytest
from prespec.runtime import StudyError
from prespec.runtime.synthetic import generate, system, write_parquet

TABLES = generate(5_000, seed=1)
DRAWN = [name for name in TABLES if name != "population_mortality"]
EVENTS = [name for name in DRAWN if name != "patients"]


def test_tables_depend_on_the_seed_and_not_on_the_order_of_reading():
    again, other = generate(5_000, seed=1), generate(5_000, seed=2)
    for name in reversed(DRAWN):
        assert again[name].equals(TABLES[name])
        assert not other[name].equals(TABLES[name])


@pytest.mark.parametrize("name", EVENTS)
def test_events_lie_between_birth_and_death_or_the_close_of_the_records(name):
    events = TABLES[name].join(TABLES["patients"], on="patient_id")
    assert len(events) == len(TABLES[name]) > 0
    last_day = pl.col("death_date").fill_null(date(2019, 12, 31))
    for time in TABLES[name].select(pl.col(pl.Date)).columns:
        assert events.filter(~pl.col(time).is_between("birth_date", last_day)).is_empty()


def test_stays_end_after_they_begin_and_some_are_still_open():
    for name, start, end in [("admissions", "admitted", "discharged"), ("referrals", "opened", "closed")]:
        assert (TABLES[name][end] >= TABLES[name][start]).all()
        assert TABLES[name][end].has_nulls()


@pytest.mark.parametrize("name", ["diagnoses", "claims", "medications", "labs", "contacts"])
def test_no_care_is_recorded_after_a_patient_has_left(name):
    events = TABLES[name].join(TABLES["patients"].drop_nulls("left_date"), on="patient_id")
    assert len(events) > 0
    assert (events["date"] <= events["left_date"]).all()


def test_the_tables_on_disk_are_those_in_memory_and_blocks_are_different_people(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "BLOCK", 300)
    write_parquet(tmp_path, 700, seed=3)
    tables = generate(700, seed=3)
    for name in DRAWN:
        assert pl.read_parquet(tmp_path / name).equals(tables[name])
    assert pl.read_parquet(tmp_path / "population_mortality.parquet").equals(tables["population_mortality"])
    assert tables["patients"]["patient_id"].to_list() == list(range(1, 701))
    assert tables["patients"]["birth_date"].n_unique() > 650
    with pytest.raises(StudyError, match="not an empty folder"):
        write_parquet(tmp_path, 10, seed=3)


def test_each_death_has_one_certificate():
    deaths = TABLES["patients"].select("patient_id", date="death_date").drop_nulls()
    assert TABLES["death_certificates"].drop("icd10").sort("patient_id").equals(deaths)


def test_a_result_is_flagged_against_its_range_unless_it_is_missing():
    sodium = TABLES["labs"].filter(test="sodium")
    assert set(sodium.filter(pl.col("value") < 135)["range"]) == {"low"}
    assert set(sodium.filter(pl.col("value").is_between(135, 145))["range"]) == {"normal"}
    assert set(sodium.filter(pl.col("value") > 145)["range"]) == {"high"}
    assert set(sodium.filter(pl.col("value").is_null())["range"]) == {None}


def test_one_patient_is_enough():
    tables = generate(1, seed=0)
    assert {name: tables[name].schema for name in tables} == {name: TABLES[name].schema for name in TABLES}
