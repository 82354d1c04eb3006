"""An extraction that is served from an earlier run must be the one that the tables would give."""

import os
import sqlite3
from dataclasses import asdict, is_dataclass
from itertools import count
from random import Random

import numpy as np
import polars as pl
import pytest
from generated import compile_with_waivers, example
from generated_data import as_frames
from prespec.compiler import StudyError, compile_text
from prespec.compiler.plan import Synthetic
from prespec.runtime.context import Context
from prespec.runtime.extraction import extract, extract_or_reuse, tables
from prespec.runtime.extraction.output import is_exact
from prespec.runtime.models import values_needed
from prespec.runtime.sources import open_root
from prespec.runtime.steps import Steps

STUDY = """
data {
  patients = table("patients", id = "id", age = number, sex = text, ill = flag, born = datetime, seen = datetime)
  visits = events("visits", id = "id", time = "date", code = "code")
}
codes { listed = codelist("list.csv") }
cohort {
  index = 2020-01-01
  include "Adult": age >= 18
}
features {
  years = age
  known = count(visits[listed, time <= index])
  idle = since(visits[listed, time <= index]) / 1d
  each_code = count(visits[time <= index], by = code)
  waited = seen - born
}
outcomes { sick = ill }
models { main = logistic(sick ~ years + sex) }
"""
PATIENTS = "id,age,sex,ill,born,seen\n" + "".join(
    f"p{n},{15 + n},{'FM'[n % 2]},{n % 3 == 0},1990-01-01 00:00:00,2019-05-01 10:{n:02}:07.3\n" for n in range(12)
)


def plain(item):
    """Comparable with ==, to the last bit."""
    if isinstance(item, np.ndarray):
        return item.dtype.name, item.shape, np.where(item == item, item, np.nan).tobytes()
    if isinstance(item, pl.DataFrame | pl.Series):
        return repr(pl.DataFrame(item).schema), pl.DataFrame(item).rows()
    if is_dataclass(item):
        return type(item), {name: plain(own) for name, own in vars(item).items() if name != "ledger"}
    return {key: plain(own) for key, own in item.items()} if isinstance(item, dict) else repr(item)


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("dataset*/*")}


@pytest.fixture
def is_reused(tmp_path):
    """Extracts after the last call's run, and holds the result against a fresh one."""
    runs = count(1)

    def call(plan, data, wanted=None):
        if wanted is None:
            wanted = [value for model in plan.models for value in values_needed(model.node)]
        number = next(runs)
        folder, fresh = tmp_path / f"run{number}", tmp_path / f"fresh{number}"
        steps = Steps(folder / "steps", [tmp_path / f"run{number - 1}" / "steps"])
        found, keep = extract_or_reuse(Context(plan, steps=steps), open_root(data), wanted, folder)
        keep()
        expected = extract(Context(plan), open_root(data), wanted, fresh)
        assert found.texts.items() >= expected.texts.items() and found.descendants == expected.descendants
        for part in ("dataset", "attrition", "quality", "inputs", "synthetic"):
            assert plain(getattr(found, part)) == plain(getattr(expected, part)), part
        assert list(map(asdict, found.notices)) == list(map(asdict, expected.notices))
        assert files(folder) == files(fresh)
        assert len(list(steps.folder.glob("*"))) <= 1
        return bool(steps.reused_by_kind())

    return call


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "patients.csv").write_text(PATIENTS)
    (folder / "visits").mkdir()
    (folder / "visits" / "a.csv").write_text("id,date,code\np5,2019-01-01,A\np6,2019-01-02,B\nnobody,2019-01-02,B\n")
    (folder / "visits" / "b.csv").write_text("id,date,code\np7,2019-03-01,A\n")
    (folder / "list.csv").write_text("code\nA\n")
    return folder


def study(data, *changes):
    text = STUDY
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return compile_with_waivers(text, data)


def edit_unseen(path, old, new):
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def as_parquet(data):
    pl.read_csv(data / "patients.csv").write_parquet(data / "patients.parquet")
    (data / "patients.csv").unlink()


def test_generated_features_are_read_back_exactly(is_reused):
    compared = 0
    for seed in range(16):
        made = example(seed)
        plan, frames = compile_with_waivers(made.text), as_frames(Random(seed), made.clock, made.tables())
        rounded = [feature.node for feature in plan.features if not is_exact(feature.node)]
        try:
            assert not is_reused(plan, frames, rounded)
        except StudyError:
            continue
        assert is_reused(plan, frames, [feature.node for feature in plan.features]), made.text
        compared += 1
    assert compared > 8


@pytest.mark.parametrize(
    "change",
    [
        ("years + sex", "years"),
        ("years + sex", "years + sex + known + each_code"),
        ("years + sex", "log(years - 20) + log(idle) + sex"),
        ("years + sex", "years + I(waited / 1h)"),
        ("years", "lived"),
        ("each_code", "by_code"),
        ("sick", "unwell"),
        ("visits[", "contacts["),
        ('"Adult"', '"Grown up"'),
    ],
)
def test_other_models_names_and_labels_need_no_extraction(is_reused, data, change):
    changes = [change, ("visits =", "contacts =")] if change[0] == "visits[" else [change]
    assert not is_reused(study(data), data)
    assert is_reused(study(data, *changes), data)
    assert is_reused(study(data, *changes), data)


@pytest.mark.parametrize("members", [150, 1100])
def test_large_families_are_read_back(is_reused, data, members):
    rows = "".join(f"p{n % 12},2019-03-01,C{n % members}\n" for n in range(3 * members))
    (data / "visits" / "b.csv").write_text(f"id,date,code\n{rows}")
    assert not is_reused(study(data), data)
    assert is_reused(study(data, ("years + sex", "each_code"), ("each_code", "by_code")), data)


@pytest.mark.parametrize(
    "change",
    [
        (">= 18", ">= 19"),
        ("index = 2020-01-01", "index = 2020-01-02"),
        ("years = age", "years = age + 1"),
        ("sick = ill", "sick = !ill"),
        ("years + sex", 'years + any(visits[code == "B", time <= index])'),
    ],
)
def test_a_changed_plan_is_extracted_again(is_reused, data, change):
    is_reused(study(data), data)
    assert not is_reused(study(data, change), data)


def test_a_column_that_was_never_read_is_extracted(is_reused, data):
    is_reused(study(data, ("years + sex", "years")), data)
    assert not is_reused(study(data), data)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: edit_unseen(data / "patients.csv", "p5,20", "p5,21"),
        lambda data: edit_unseen(data / "visits" / "b.csv", "p7", "p8"),
        lambda data: edit_unseen(data / "list.csv", "A", "B"),
        lambda data: (data / "visits" / "c.csv").write_text("id,date,code\np9,2019-03-01,A\n"),
        lambda data: (data / "visits" / "b.csv").unlink(),
        as_parquet,
    ],
)
def test_a_changed_input_is_extracted_again(is_reused, data, change):
    is_reused(study(data), data)
    change(data)
    assert not is_reused(study(data), data)


def test_frames_count_by_their_content(is_reused, data):
    patients, plan = pl.read_csv(data / "patients.csv"), study(data)
    is_reused(plan, {"patients": patients, "visits": data / "visits"})
    assert is_reused(plan, {"patients": patients.clone(), "visits": data / "visits"})
    assert not is_reused(plan, {"patients": patients.with_columns(pl.col("age") + 1), "visits": data / "visits"})


def test_another_sheet_of_the_same_workbook_is_another_table(is_reused, data):
    from xlsxwriter import Workbook

    patients = pl.read_csv(data / "patients.csv")
    with Workbook(data / "book.xlsx") as book:
        patients.write_excel(book, "All")
        patients.head(9).write_excel(book, "Some")
    for sheet in ("All", "Some"):
        assert not is_reused(study(data), {"patients": data / "book.xlsx" / sheet, "visits": data / "visits"})


def test_synthetic_data_count_by_their_size_and_seed(is_reused):
    plan = compile_text(
        'data { patients = table("patients", id = "patient_id", team = text) }\nfeatures { kind = team }'
    )
    roots = [Synthetic(patients=patients, seed=seed) for patients, seed in [(50, 1), (50, 1), (50, 2), (60, 2)]]
    assert [is_reused(plan, root) for root in roots] == [False, True, False, False]


def test_a_database_is_read_again(is_reused, tmp_path):
    connection = sqlite3.connect(tmp_path / "data.sqlite")
    connection.executescript("create table patients (id text, age real); insert into patients values ('a', 1)")
    connection.close()
    plan = compile_text('data { patients = table("patients", id = "id", age = number) }\nfeatures { years = age }')
    assert [is_reused(plan, tmp_path / "data.sqlite") for _ in range(2)] == [False, False]


def test_a_file_that_changes_while_it_is_read_is_refused(is_reused, data, monkeypatch):
    scan = tables.Scanner
    monkeypatch.setattr(
        tables, "Scanner", lambda *given: edit_unseen(data / "patients.csv", "p5", "q5") or scan(*given)
    )
    with pytest.raises(StudyError, match=r"patients\.csv changed while it was being read"):
        is_reused(study(data), data)
