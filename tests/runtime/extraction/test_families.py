import datetime as dt

import numpy as np
import polars as pl
import pytest
from prespec.compiler.functions import REDUCERS
from prespec.dsl import StudyError
from prespec.runtime.dataset import Entries
from prespec.runtime.extraction import runs, seeing

DATA = """study "s" {}
data {
  people = table("people", id = "id", weight = number)
  labs = events("labs", id = "id", time = "day", code = "code", value = "value")
}
"""
WEEKLY = "cohort { index = every(1w, from = 2020-01-01, to = 2020-03-01) }"
NEAR, PAST = "labs[index - 10d < time <= index]", "labs[time <= index]"


def tables(codes, events=300):
    random = np.random.default_rng(1)
    days = [dt.date(2019, 12, 1) + dt.timedelta(int(day)) for day in random.integers(0, 100, events)]
    labs = pl.DataFrame(
        {
            "id": random.integers(1, 9, events),
            "day": days,
            "code": [codes[place] for place in random.integers(0, len(codes), events)],
            "value": pl.Series(random.integers(0, 5, events) / 3).scatter(range(0, events, 7), None),
        }
    )
    return {"people": "id,weight|1,2|2,|3,0|4,1|5,3|6,1|7,2|8,5|9,1", "labs": labs}


def dense(family, rows):
    if not isinstance(family.values, Entries):
        return family.values
    table = np.full((len(family.members), rows), family.absent)
    table[family.values.members, np.repeat(np.arange(rows), np.diff(family.values.starts))] = family.values.values
    return table


def test_each_summary_is_as_the_compiler_declares(extracted):
    summaries = {name: reducer for name, reducer in REDUCERS.items() if reducer.accepts}
    features = "\n".join(f"of_{name} = {name}({PAST}$value)" for name in summaries)
    file = extracted(f"{DATA}{WEEKLY} features {{ {features} }}", **tables("ab")).file
    for name, reducer in summaries.items():
        values = file[f"of_{name}"]
        assert set(values.filter(file["id"] == "9")) == {0 if reducer.zero_if_empty else None}, name  # has no events
        assert values.filter(file["id"] != "9").is_not_null().any(), name


def test_every_steps_from_the_start_by_the_calendar(extracted):
    run = extracted(DATA + "cohort { index = every(1mo, from = 2020-01-31, to = 2020-04-29) }", **tables("a"))
    assert run.file.filter(id="1")["index"].to_list() == [dt.date(2020, *day) for day in ((1, 31), (2, 29), (3, 31))]


def test_each_gives_one_row_for_each_different_time(extracted):
    labs = "id,day,code,value|2,2020-01-05,a,1|2,2020-01-05,a,2|2,2020-01-02,a,1|1,2020-01-05,a,1|1,2020-01-06,b,1"
    run = extracted(DATA + 'cohort { index = each(labs[code == "a"]$time) }', **tables("a") | {"labs": labs})
    assert [(who, day.day) for who, day in run.file.rows()] == [("1", 5), ("2", 2), ("2", 5)]


def test_too_many_rows_are_refused(extracted):
    with pytest.raises(StudyError, match="rows for one patient"):
        extracted(DATA + "cohort { index = every(1d, from = 2020-01-01, to = 9999-12-31) }", **tables("a"))


def test_each_member_equals_the_same_expression_on_its_own(extracted):
    summaries = ("sum", "mean", "sd", "min", "max", "median", "n_distinct")
    families = [
        *(f"{function}({NEAR}$value, by = code)" for function in summaries),
        f"any({NEAR}, by = code)",
        f"last({PAST}, by = code)$value",
        f"first({NEAR}, by = code)$time",
        f"since({PAST}, by = code)",
        f"since({PAST}, by = code) / 1w",
        f"since({PAST}, by = code) < 5d",
        "count(labs[time <= index & value < people$weight], by = code)",
        "count(labs[time <= index & week(index) != 3], by = code)",
        f"log(1 + count({NEAR}, by = code))",
        f"count({NEAR}, by = code) / people$weight",
        f"count({NEAR}, by = code) + people$weight",
        f'count({NEAR}[code != "a"], by = code) - count({PAST}[code != "c"], by = code)',
    ]
    lines = [f"f{n} = {family}" for n, family in enumerate(families)]
    lines += [f'f{n}_{code} = member(f{n}, "{code}")' for n in range(len(families)) for code in "abc"]
    study = DATA + WEEKLY + "\nfeatures {\n" + "\n".join(lines) + "\n}"
    run = extracted(study, shard_events=10**6, **tables(["a", "b", "c", None]))
    for n, family in enumerate(families):
        for code in "abc":
            assert run[f"f{n}[{code}]"] == run[f"f{n}_{code}"], family
    split = extracted(study, jobs=2, shard_events=1, **tables(["a", "b", "c", None]))
    assert split.parts > run.parts and split.file.equals(run.file)


def test_members_come_from_events_that_pass_their_own_conditions(extracted):
    labs = "id,day,code,value|1,2020-01-01,a,1|2,2021-01-01,b,2|3,2020-01-01,c,9|3,2020-01-01,d,"
    features = "features { n = count(labs[time <= index & value < 5], by = [code, value]) }"
    run = extracted(DATA + "cohort { index = 2020-06-01 }\n" + features, shard_events=1, **tables("a") | {"labs": labs})
    assert run.file.columns == ["id", "index", "n[a, 1]", "n[b, 2]"]
    assert run["n[a, 1]"] == [1] + [0] * 8 and run["n[b, 2]"] == [0] * 9


def test_by_may_read_the_row(extracted):
    features = f"features {{ n = count({PAST}, by = time > index - 10d)\n near = count({NEAR}) }}"
    run = extracted(DATA + WEEKLY + "\n" + features, shard_events=50, **tables("ab"))
    assert run["n[true]"] == run["near"] and "n[false]" in run.file.columns


def test_a_family_of_many_members_is_sparse_in_memory_and_on_disk(extracted, tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "CELLS_AT_ONCE", 100)
    given = tables([f"c{code}" for code in range(3000)], events=2000)
    run = extracted(DATA + WEEKLY + f"\nfeatures {{ n = count({NEAR}, by = code) }}", shard_events=500, **given)
    pairs = run.file.join(given["labs"].cast({"id": pl.String}), on="id")
    seen = pairs.filter((pl.col("index") - pl.col("day")).dt.total_days().is_between(0, 9))
    expected = sorted(seen.group_by("id", "index", "code").len().rows())
    assert pl.read_parquet(tmp_path / "0" / "out" / "dataset.n.parquet").rows() == expected
    (family,) = run.extracted.dataset.values.values()
    assert family.members == tuple(sorted(set(given["labs"]["code"])))
    assert isinstance(family.values, Entries) and family.values.values.dtype == np.float32
    table, keys = dense(family, len(run.file)), run.file.rows()
    assert [(*keys[row], family.members[one], table[one, row]) for row, one in np.argwhere(table.T)] == expected


def test_a_family_too_large_to_hold_is_refused(extracted, monkeypatch):
    monkeypatch.setattr(runs, "MOST_CELLS", 1000)
    given = tables([f"c{code}" for code in range(300)], events=2000)
    with pytest.raises(StudyError, match="values in the rows of a few patients"):
        extracted(DATA + WEEKLY + f"\nfeatures {{ n = count({PAST}, by = code) }}", **given)


def test_events_are_not_copied_for_each_row_where_rows_can_share_them(extracted, monkeypatch):
    monkeypatch.delattr(seeing.Streams, "_by_row")
    features = f"""merged = count({NEAR} | {PAST})  lasting = count({PAST}[time + 10d > index])
        ranked = count({PAST}[value > count({NEAR}) - 1000])  known = count({PAST}[!missing(value)])
        near = count({NEAR})  past = count({PAST})"""
    run = extracted(f"{DATA}{WEEKLY} features {{ {features} }}", **tables("abc"))
    assert run["lasting"] == run["near"] and run["ranked"] == run["known"]
    assert run["merged"] == (run.file["near"] + run.file["past"]).to_list()


def test_an_event_counts_once_towards_itself_and_each_ancestor(extracted):
    given = tables("a") | {
        "labs": "id,day,code,value|1,2020-01-01,11,1|1,2020-01-02,12,1|2,2020-01-01,10,1|2,2020-01-01,99,1",
        "concept_ancestor": "ancestor_concept_id,descendant_concept_id|10,11|10,11|10,12|11,11|5,12|7,8",
    }
    features = f"features {{ n = count({PAST}, by = ancestors(code)) }}"
    run = extracted(DATA + "cohort { index = 2020-06-01 }\n" + features, shard_events=1, **given)
    counts = {name: run[name][:2] for name in run.file.columns[2:]}
    assert counts == {"n[10]": [2, 1], "n[11]": [1, 0], "n[12]": [1, 0], "n[5]": [1, 0], "n[99]": [0, 1]}


def test_windows_may_move_back_and_forth(extracted):
    labs = "id,day,code,value|1,2019-12-01,a,1|1,2019-12-25,b,1"
    opens = "if_else(week(index) in [2, 4, 6, 8], index - 1y, 2019-12-20)"
    features = f"features {{ opens = {opens}\n n = count(labs[opens < time <= index], by = code) }}"
    run = extracted(DATA + WEEKLY + "\n" + features, **tables("a") | {"labs": labs})
    assert (run["n[a]"][:9], run["n[b]"][:9]) == ([0, 1, 0, 1, 0, 1, 0, 1, 0], [1] * 9)


@pytest.mark.parametrize("condition", ["({late}) + 1 < 5", "!pmin({late}, value > 5)"])
def test_a_condition_that_turns_from_missing_is_judged_for_each_row(extracted, condition):
    """`late` is missing until the event is 10 days old, and true from then on."""
    condition = condition.format(late="time + 10d < index | weight > 1")
    study = DATA + WEEKLY + f"features {{ n = count(labs[{condition}, time <= index]) }}"
    labs = "id,day,code,value|2,2020-01-01,a,1"
    assert extracted(study, **tables("a") | {"labs": labs}).file.filter(id="2")["n"].to_list() == [0, 0] + [1] * 7
