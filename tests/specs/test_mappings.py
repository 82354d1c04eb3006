"""Each mapping on invented rows under its standard's own headers."""

from datetime import datetime

import polars as pl
import pytest
from prespec.compiler import StudyError, compile_text
from prespec.runtime import run


def study(mapping, features, index="2020-01-01"):
    return compile_text(f'use "{mapping}" cohort {{ index = {index} }} features {{ {features} }}')


def extracted(plan, folder, **tables):
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text.replace(" | ", "\n") + "\n", "utf-8")
    found = run(plan, folder).dataset.drop(columns="index")
    return found.astype(object).where(found.notna(), None).to_numpy().tolist()


def test_omop(tmp_path):
    features = """age = age(birth)
        sodium = last(measurements[concepts(3019550), unit == "8753", time <= index])$value
        treated = any(ongoing(drugs))
        coded = any(conditions[source_value in icd10("I50"), time <= index])"""
    assert extracted(
        study("omop", features),
        tmp_path,
        PERSON="PERSON_ID,YEAR_OF_BIRTH,MONTH_OF_BIRTH,DAY_OF_BIRTH | 1,1950,1,1 | 2,1950,, | 3,1950,,",
        DEATH="person_id,death_date,cause_concept_id | 3,2019-12-31,",
        MEASUREMENT="person_id,measurement_concept_id,measurement_date,value_as_number,unit_concept_id"
        " | 1,3019550,2019-05-01,140,8753 | 1,3019550,2019-06-01,320,8840 | 2,3019550,2020-01-02,135,8753",
        DRUG_EXPOSURE="person_id,drug_concept_id,drug_exposure_start_date,drug_exposure_end_date"
        " | 1,5,2019-01-01,2019-02-01 | 2,5,2019-12-20,2020-01-20",
        CONDITION_OCCURRENCE="person_id,condition_concept_id,condition_start_date,condition_source_value"
        " | 1,0,2018-01-01,I50.9",
    ) == [["1", 70, 140, False, True], ["2", 69, None, True, False]]


def test_meds(tmp_path):
    rows = [
        (1, None, "GENDER//F", None),
        (1, datetime(1950, 6, 1), "MEDS_BIRTH", None),
        (1, datetime(2019, 12, 31, 23), "LAB//Na", 140.0),
        (1, datetime(2020, 1, 1, 13), "LAB//Na", 120.0),
        (2, datetime(1940, 1, 1), "MEDS_BIRTH", None),
        (2, datetime(2019, 1, 1), "MEDS_DEATH", None),
    ]
    for folder in ("data/train", "metadata"):
        (tmp_path / folder).mkdir(parents=True)
    records = pl.DataFrame(rows, ["subject_id", "time", "code", "numeric_value"], orient="row")
    records.write_parquet(tmp_path / "data/train/0.parquet")
    pl.DataFrame({"subject_id": [1, 2], "split": "train"}).write_parquet(tmp_path / "metadata/subject_splits.parquet")
    features = """age = age(birth)
        female = any(records[codes("GENDER//F"), time <= index])
        sodium = last(records[starts("LAB//Na"), time <= index])$value"""
    assert extracted(study("meds", features, "2020-01-01T12:00"), tmp_path) == [["1", 69, True, 140]]


def test_synthea(tmp_path):
    features = """age = age(birth)
        diabetic = any(ongoing(conditions)[description in words("diabetes")])
        spent = sum(encounters[time <= index]$cost)
        smoking = last(observations[codes("72166-2"), time <= index])$answer
        height = max(observations[time <= index]$value)"""
    assert extracted(
        study("synthea", features),
        tmp_path,
        patients="Id,BIRTHDATE,DEATHDATE | a,1960-03-01, | b,1970-01-01,2021-01-01",
        conditions="START,STOP,PATIENT,CODE,DESCRIPTION | 2010-01-01,,a,44054006,Diabetes mellitus type 2 (disorder)"
        " | 2010-01-01,,b,714628002,Prediabetes (finding)",
        encounters="START,STOP,PATIENT,CODE,TOTAL_CLAIM_COST | 2019-01-01T09:00:00Z,2019-01-01T09:15:00Z,a,1,80.5"
        " | 2019-12-30T09:00:00Z,2020-01-05T09:00:00Z,a,2,9000",
        observations="DATE,PATIENT,CODE,VALUE | 2019-01-01T09:00:00Z,a,72166-2,Never smoked"
        " | 2019-01-01T09:00:00Z,a,8302-2,170.2",
    ) == [["a", 59, True, 80.5, "Never smoked", 170.2], ["b", 50, False, 0, None, None]]


@pytest.mark.parametrize("column", ["healthcare_expenses", "last(medications[time <= index])$dispenses"])
def test_synthea_offers_no_total_from_the_end_of_the_simulation(column):
    with pytest.raises(StudyError, match=column.rpartition("$")[2]):
        study("synthea", f"leak = {column}")
