import json

import numpy as np
import polars as pl
from prespec.compiler import compile_text
from prespec.runtime.context import Context
from prespec.runtime.extraction import extract
from prespec.runtime.extraction.pipeline import revisit
from prespec.runtime.sources import open_root

STUDY = """study { seed = 1 }
data { patients = table("patients", id = "id", size = number)
       labs = events("labs", id = "id", time = "date", value = "v") }
cohort { index = 2020-01-01 }  features { total = sum(labs[time <= index]$value)  own = size }"""
IDS = list(range(1, 61))
TABLES = {
    "patients": pl.DataFrame({"id": IDS, "size": IDS}),
    "labs": pl.DataFrame({"id": [*IDS, *IDS, 999], "date": ["2019-01-01"] * 60 + [None] * 61, "v": [*IDS, *IDS, 0]}),
}


def trial(size, tables=TABLES, study=STUDY):
    plan = compile_text(study)
    extracted = extract(Context(plan, sample=size), open_root(tables), [f.node for f in plan.features], None)
    ids = extracted.dataset.ids.cast(pl.Int64).to_list()
    assert [extracted.dataset.numbers(feature.node).tolist() for feature in plan.features] == [ids, ids]
    return ids, {finding: rows for table, finding, rows in extracted.quality.rows() if table == "labs"}


def test_the_sample_depends_on_the_seed_and_not_on_the_order_of_rows():
    ids, _ = trial(10)
    assert len(ids) == 10
    assert ids == trial(10, {name: table.reverse() for name, table in TABLES.items()})[0]
    assert ids != trial(10, study=STUDY.replace("seed = 1", "seed = 2"))[0]
    assert set(ids) < set(trial(20)[0])
    assert trial(100)[0] == IDS


def test_other_patients_are_not_unknown():
    assert trial(10)[1] == {"Rows read": 121, "Left out: unknown patient": 1, "Left out: no time": 10}


def test_a_trial_says_so(prespec, tmp_path):
    (tmp_path / "a.study").write_text(STUDY)
    for name, table in TABLES.items():
        table.write_csv(tmp_path / f"{name}.csv")
    done = prespec("run", "a.study", "--data", ".", "--sample", 30, "--out", "out")
    assert done.out.startswith("Trial run: A random sample of at most 30 patients")
    assert "at most 30 patients" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert json.loads((tmp_path / "out" / "manifest.json").read_text())["trial"] == {"sample": 30}
    assert pl.read_parquet(tmp_path / "out" / "private" / "dataset.parquet").height == 30


def test_further_extractions_see_the_same_patients():
    study = compile_text(STUDY)
    context, root = Context(study, sample=10), open_root(TABLES)
    dataset, labs = extract(context, root, [], None).dataset, study.features[0].node.stream.stream
    own = study.features[1].node
    seen = revisit(context, root, dataset, np.ones(10, bool), labs, [own], [], lambda _, __, found: found[own])
    assert np.concatenate(seen).tolist() == trial(10)[0]
