"""What cannot fit in memory is refused before it is made, and what can is not."""

import math
from functools import partial

import numpy as np
import pytest
from prespec.compiler import StudyError, compile_text
from prespec.runtime import check, execution, report, run
from prespec.runtime.context import Context
from prespec.runtime.extraction import extract, room
from prespec.runtime.machine import memory_under
from prespec.runtime.models import values_needed
from prespec.runtime.sources import open_root
from prespec.runtime.validation.matrices import matrix_bytes
from weekly import STUDY, weekly_tables, write_weekly

MODEL = "models { risk = logistic(crisis ~ age + lately + quarter, penalty = ridge(1)%s) }"
# A row: its patient, index and outcome, two numbers and twelve 32-bit members. The matrix has the last two in 64 bits.
HELD, MATRIX = 4 + 8 + 3 * 8 + 2 * 8 + 12 * 4, 14 * 8


@pytest.fixture
def limit(monkeypatch):
    return lambda size: monkeypatch.setattr(room, "usable_memory", lambda: size)


def extracted(folder, rule="age > 0", options="", more=""):
    tables = weekly_tables()
    tables["patients"] = tables["patients"].with_columns(age=np.arange(300) + 1)
    text = STUDY.replace('  include "Has', f'  include "Some": {rule}\n  include "Has') + MODEL % options + more
    context = Context(compile_text(text))
    wanted = values_needed(context.plan.models[0].node)
    return extract(context, open_root(tables), wanted, folder, 2000, partial(matrix_bytes, context)).dataset


def test_a_model_that_cannot_fit_is_refused_before_any_part_is_written(limit, tmp_path):
    rows = len(extracted(None))
    limit(rows * (HELD + MATRIX))
    assert len(extracted(None)) == rows
    limit(rows * (HELD + MATRIX) * 0.85)
    with pytest.raises(StudyError, match=r"the model `risk` needs at least 1 MB of memory \(0.4. MB for the rows"):
        extracted(tmp_path)
    assert not list(tmp_path.iterdir())
    assert len(extracted(None, options=", sample = 50")) == rows
    assert len(extracted(None, options=", train_on = lately > 5")) == rows
    assert len(extracted(None, more="\nvalidation { held = temporal(test = 2020-08-01) }")) == rows
    limit(rows * HELD * 0.85)
    with pytest.raises(StudyError, match="the rows that the study must hold"):
        extracted(None, options=", sample = 50")


@pytest.mark.parametrize("rule", ["age < 40", "130 < age < 170", "lately > 2"])
def test_rows_that_a_rule_leaves_out_do_not_count(limit, rule):
    rows = len(extracted(None, rule))
    limit(rows * (HELD + MATRIX))
    assert len(extracted(None, rule)) == rows < 2000


def test_the_matrix_counts_on_a_cluster_too_since_the_driver_makes_the_final_fit():
    plan = compile_text(STUDY + MODEL % "")
    dataset = extract(Context(plan), open_root(weekly_tables()), values_needed(plan.models[0].node), None).dataset
    assert execution._matrix_bytes(Context(plan, cluster=object()), dataset) == {"risk": len(dataset) * MATRIX}


def test_table_one_is_the_same_from_the_file_as_from_memory(tmp_path, monkeypatch):
    study, held, write = write_weekly(tmp_path, "parquet", model=False), [], report.write_results
    more = """place = last(contacts[time <= index])$ward
      idle = since(contacts[code == "C1", time <= index])
      score = last(scores[time <= index])$value
      high = score > 0
    }
    report { table_one_by = high }
    outcomes"""
    study.write_text(STUDY.replace("}\noutcomes", more))
    monkeypatch.setattr(
        report, "write_results", lambda *given: held.append(len(given[1].extracted.dataset.values)) or write(*given)
    )
    found = run(study).private["table_one"]
    monkeypatch.setattr(execution, "not_in_file", lambda _plan, values: list(values))
    assert found.equals(run(study).private["table_one"]) and held == [0, 5]


def test_a_check_and_a_rerun_refuse_too(limit, tmp_path):
    study, out = write_weekly(tmp_path, "parquet", model=False), tmp_path / "out"
    rows = len(run(study, out=out).dataset)
    study.write_text(STUDY + MODEL % "")
    for size, cause in ((rows * (HELD + MATRIX / 2), "the model `risk` needs"), (rows * 40, "the rows that the study")):
        limit(size)
        with pytest.raises(StudyError, match=cause):
            run(study, out=out)
    assert "the model `risk` needs" in check(study).errors[0]


@pytest.mark.parametrize(
    ("group", "files", "expected"),
    [
        ("0::/", {}, 8000 * 1024),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "5000"}, 5000),
        ("0::/outside", {"memory.max": "6000"}, 6000),
        ("4:memory:/job\n0::/", {"memory/job/memory.limit_in_bytes": "7000"}, 7000),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": str(2**63 - 4096)}, 8000 * 1024),
    ],
)
def test_the_limit_of_a_container_counts(tmp_path, group, files, expected):
    assert memory_under(tmp_path) == math.inf
    written = {"proc/meminfo": "MemTotal:  8000 kB\nSwapTotal:  1 kB\nHugePages_Total: 0", "proc/self/cgroup": group}
    for name, text in (written | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory_under(tmp_path) == expected + 1024
