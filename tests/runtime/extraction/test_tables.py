"""Who exists, what is counted, and what is refused."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from prespec.compiler import StudyError

COUNTING = """
data {
  patients = table("patients", id = "id")
  visits = events("visits", id = "id", time = "day", code = "code")
}
cohort { index = 2020-06-01 }
features { seen = count(visits[time <= index]) }
"""


def visits_of(ids):
    return pl.DataFrame({"id": ids, "day": date(2020, 1, 1), "code": "A"})


@pytest.mark.parametrize("ids", [[9, 10, 12], [7, 10**12, 2**62], [-1, 10, 500]])
@pytest.mark.parametrize("patients_as", [pl.Int64, pl.String])
@pytest.mark.parametrize("visits_as", [pl.Int64, pl.String])
def test_ids_match_and_sort_alike_however_they_are_stored(extracted, ids, patients_as, visits_as):
    found = extracted(
        COUNTING,
        patients=pl.DataFrame({"id": ids[::-1]}).cast(patients_as),
        visits=visits_of([ids[2], 11, None, ids[0], ids[2], -5]).cast({"id": visits_as}),
    )
    assert found["id"] == found.extracted.dataset.ids.to_list() == [str(id_) for id_ in ids]
    assert found["seen"] == [1, 0, 2]
    assert found.found("visits")["Left out: unknown patient"] == 3


def test_leading_zeros_make_another_patient(extracted):
    found = extracted(COUNTING, patients="id | 007 | 7 | NA", visits=visits_of(["7", "NA", "7"]))
    assert dict(zip(found["id"], found["seen"], strict=True)) == {"007": 0, "7": 2, "NA": 1}


def test_without_a_patients_table_every_id_exists_even_on_a_row_left_out(extracted):
    study = COUNTING.replace('patients = table("patients", id = "id")', "")
    found = extracted(study, visits="id,day,code | b,2020-01-01,A | a,,A")
    assert (found["id"], found["seen"]) == (["a", "b"], [0, 1])


def test_rows_are_numbered_where_there_is_no_id(extracted):
    found = extracted('data { patients = table("p", x = number) } features { y = 2 * x }', p="x,z | 5,a | 3,a | ,a")
    assert found.file.rows() == [("1", 10), ("2", 6), ("3", None)]


def test_a_patient_who_is_not_in_a_table_has_missing_values(extracted):
    study = """data { patients = table("patients", id = "id")  homes = table("homes", id = "id", town = text) }
               features { place = homes$town }"""
    found = extracted(study, patients="id | 1 | 2", homes="id,town | 2,Ely | 3,York")
    assert found["place"] == [None, "Ely"]
    assert found.found("homes") == {"Rows read": 2, "Left out: unknown patient": 1}


def test_a_table_with_no_rows_gives_no_events(extracted):
    assert extracted(COUNTING, patients="id | 1", visits="id,day,code")["seen"] == [0]


def test_every_oddity_is_counted(extracted):
    study = """
    data {
      patients = table("patients", id = "id", death = "died")
      stays = events("stays", id = "id", time = "day", end = "until", value = "v")
    }
    cohort { index = 2020-06-01 }
    features { latest = last(stays[time <= index])$value }
    """
    stays = """id,day,until,v | 1,2020-01-01,,5 | 1,2020-01-01,,5 | 1,2020-01-01,,7 | 1,2021-01-01,,1
               | 1,2021-01-02,,1 | 2,2020-02-02,2020-02-01,3 | 2,,,4 | 3,2020-01-01,,1 | ,2020-01-01,,1"""
    found = extracted(study, patients="id,died | 1,2021-01-01 | 2,", stays=stays)
    assert found["latest"] == [7, 3]
    assert found.found("stays") == {
        "Rows read": 9,
        "Left out: unknown patient": 2,
        "Left out: no time": 1,
        "Kept: repeated event": 1,
        "Kept: after death": 1,
        "Kept: ends before it starts": 1,
        "Cohort rows that read tied events that disagree": 1,
    }
    assert [notice.counts["rows"] for notice in found.extracted.notices] == [2, 1]


def test_static_events_come_before_every_time(extracted):
    study = """
    data { facts = events("facts", id = "id", time = "day", code = "code", undated = "static") }
    cohort { index = 2020-06-01 }
    features {
      ever = count(facts[time <= index])
      lately = count(facts[1900-01-01 < time <= index])
      opening = first(facts[time <= index])$code
      opened = first(facts[time <= index])$time
    }"""
    found = extracted(study, facts="id,day,code | 1,2020-01-01,A | 1,,Z")
    assert found.file.drop("id", "index").row(0) == (2, 1, "Z", None)


def test_icd_lists_match_only_their_own_version(extracted):
    study = """
    data { dx = events("dx", id = "id", time = "day", code = "code", system = "version") }
    cohort { index = 2020-06-01 }
    features {
      nine = count(dx[icd9("V43.4"), time <= index])
      ten_only = count(dx[icd10("V4?") - icd9("V43"), time <= index])
    }"""
    found = extracted(
        study, dx="id,day,code,version | 1,2020-01-01,v434,9 | 2,2020-01-01,V43.4,10 | 3,2020-01-01,V434,"
    )
    assert (found["nine"], found["ten_only"]) == ([1, 0, 0], [0, 1, 0])
    assert found.found("dx")["Kept: ICD version is neither 9 nor 10"] == 1


@pytest.mark.parametrize(
    ("patients", "visits", "message"),
    [
        ("id | 1 | 2 | 1", ["1"], r"patients.csv, row 3: the id in column `id` repeats that of row 1"),
        ("id,x | 1,a | ,a", ["1"], r"patients.csv, row 2: the id in column `id` is empty"),
        ("id | 01 | 02", ["1", "2"], r"visits.parquet: no id in column `id` belongs to a patient"),
        ("id", ["1"], r"there are no patients in .*patients.csv"),
    ],
)
def test_faulty_ids_are_refused(extracted, patients, visits, message):
    with pytest.raises(StudyError, match=message):
        extracted(COUNTING, patients=patients, visits=visits_of(visits))


def test_the_rule_that_empties_the_cohort_is_named(extracted):
    study = """data { patients = table("p", x = number) }
               cohort { include "Some": x > 1  include "None": x > 9  include "Later": x > 2 }"""
    with pytest.raises(StudyError, match='nobody is left in the cohort after "None"'):
        extracted(study, p="x | 1 | 2 | 3")


def test_attrition_counts_what_a_missing_value_decided(extracted):
    study = """data { patients = table("p", x = number, y = number) }
               cohort { include "Big": x > 1  exclude "Odd": y > 1 }"""
    found = extracted(study, p="x,y | ,0 | 1,0 | 2, | 2,2 | 2,0", shard_events=1)
    assert found.extracted.attrition.rows() == [("All patients", 5, 5, 0), ("Big", 3, 3, 1), ("Odd", 2, 2, 1)]


def test_no_bit_depends_on_shards_threads_or_the_order_of_rows(extracted):
    study = """
    data { labs = events("labs", id = "id", time = "day", code = "code", value = "v", unit = text) }
    cohort { index = 1970-01-20 }
    features {
      past = time <= index
      total = sum(labs[past]$value)
      spread = sd(labs[code != "c1", past]$value)
      middle = median(labs[past]$value)
      used = last(labs[past])$unit
    }"""
    random, size = np.random.default_rng(1), 5000
    labs = pl.DataFrame(
        {
            "id": random.integers(0, 60, size),
            "day": pl.Series(random.integers(0, 25, size)).cast(pl.Date),
            "code": [f"c{n}" for n in random.integers(0, 3, size)],
            "v": random.choice(random.lognormal(0, 9, 20), size),
            "unit": [f"u{n}" for n in random.integers(0, 900, size)],
        }
    )
    whole = extracted(study, labs=labs, shard_events=10**6)
    parted = extracted(study, labs=labs.reverse(), shard_events=300, jobs=2)
    assert whole.parts == 1 < parted.parts
    assert whole.file.equals(parted.file)
    assert whole.extracted.quality.equals(parted.extracted.quality)
