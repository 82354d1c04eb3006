"""What an output checker would try on all that `run`, `check --data` and `diff --data` let out.

Each attempt is also made with no control, where it must succeed.
"""

import re
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

STUDY = """
data {{ root = "data"
  patients = table("patients", id = "id", age = number, z = number, smoker = flag, ward = text, y = flag) }}
cohort {{ include "Adults": age >= {adult} }}
features {{ years = age  marker = z  smokes = smoker  place = ward  old = age > {old} }}
outcomes {{ ill = y }}
models {{
  whole = logistic(ill ~ years + place)
  known = logistic(ill ~ years + marker, missing = "complete")
  tiny = logistic(ill ~ smokes)
}}
analyses {{ wards = subgroups(whole, by = [place]) }}
report {{ disclosure = "{policy}" }}
"""
SECRETS = ("PID-", "ZEBRA", "117.25")
POLICIES = ("opensafely", "cms", "none")
COUNTS = ("patients", "rows", "undecided", "count", "events", "at_risk", "observed")


def patients(few):
    """`few` are children; have the event but no `z`; smoke and have the event; are on a rare ward; are aged 80."""
    row, rng = np.arange(601 + few), np.random.default_rng(7)
    age, z = rng.uniform(20, 79, 700)[row], rng.normal(size=700)[row]
    age[601:], age[300], age[400 : 400 + few] = 9, 117.25, 80
    z[:few] = z[200 : 250 - few] = np.nan
    ward = np.where(row < 250, "north", "south")
    ward[148 - few : 148] = "ZEBRA"
    smoker = ((row >= 100) & (row < 100 + few)) | ((row >= 500) & (row < 561 - few))
    ids = [f"PID-{n}" for n in row]
    return pl.DataFrame({"id": ids, "age": age, "z": z, "smoker": smoker, "ward": ward, "y": row < 149}).fill_nan(None)


class Out(NamedTuple):
    tables: dict
    texts: dict  # by file or command


@pytest.fixture(scope="module")
def outputs():
    return {}


@pytest.fixture
def released(prespec, outputs):
    def made(policy, few):
        folder = Path(f"{policy}{few}")
        for ward, rows in patients(few).group_by("ward"):
            (folder / f"data/patients/ward={ward[0]}").mkdir(parents=True)
            rows.drop("ward").write_csv(folder / f"data/patients/ward={ward[0]}/part.csv")
        old, new, run = folder / "old.study", folder / "new.study", folder / "run"
        old.write_text(STUDY.format(policy=policy, adult=0, old=80))
        new.write_text(STUDY.format(policy=policy, adult=18, old=79.5))
        done = {
            "run": prespec("run", new, "--out", run, "--docx"),
            "check": prespec("check", new, "--data"),
            "diff": prespec("diff", old, new, "--data"),
        }
        assert [one.status for one in done.values()] == [0, 0, 1], done
        texts = {name: (one.out + one.err).replace(str(folder), "") for name, one in done.items()}
        files = [path for path in run.rglob("*.*") if "private" not in path.parts]
        texts |= {path.name: path.read_text() for path in files if path.suffix != ".docx"}
        with zipfile.ZipFile(run / "report.docx") as word:
            texts["report.docx"] = "".join(word.read(name).decode("latin-1") for name in word.namelist())
        return Out({path.stem: pl.read_csv(path) for path in files if path.suffix == ".csv"}, texts)

    return lambda *key: outputs.get(key) or outputs.setdefault(key, made(*key))


def counts_in(table):
    if "metric" in table.columns:
        return table.filter(pl.col("metric").is_in(["n", "events"]))["estimate"].to_list()
    return [count for name in COUNTS if name in table.columns for count in table[name]]


@pytest.mark.parametrize("policy", POLICIES)
def test_no_identifier_or_rare_value_is_in_any_byte(released, policy):
    found = {name for name, text in released(policy, 3).texts.items() if any(secret in text for secret in SECRETS)}
    assert found >= {"report.html", "report.docx", "table_one.csv"} if policy == "none" else not found
    assert "manifest.json" not in found


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.slow
def test_the_counts_are_the_same_whether_three_patients_are_hidden_or_four(released, policy):
    """So no sum, difference or percentage of them, within or across tables and commands, tells which it is."""

    def views(out):
        found = {name: counts_in(out.tables[name]) for name in ("attrition", "quality", "metrics", "required_size")}
        found["table_one"] = out.tables["table_one"].filter(pl.col("feature") != "old")["count", "percent"].rows()
        for name in ("report.html", "run"):
            found[name] = re.findall(r"([\d,]+) (?:patients|rows|events|in the data)", out.texts[name])
        return found | {name: out.texts[name] for name in ("check", "diff")}

    three, four = (views(released(policy, few)) for few in (3, 4))
    assert {name for name in three if three[name] != four[name]} == (set(three) if policy == "none" else set())


@pytest.mark.parametrize("policy", POLICIES)
def test_no_table_adds_an_exact_count_to_those_of_the_cohort(released, policy):
    tables = released(policy, 3).tables
    cohort = {601, 149} if policy == "cms" else set()
    others = [table for name, table in tables.items() if policy != "cms" or name != "table_one"]
    exact = {count for table in others for count in counts_in(table) if count and (count % 5 or count < 10)}
    assert exact > {601, 149, 146, 3} if policy == "none" else exact == cohort


@pytest.mark.parametrize("policy", POLICIES)
def test_a_model_of_one_flag_does_not_give_its_table_back(released, policy):
    tables = released(policy, 3).tables
    weights = tables["coefficients"].filter(model="tiny")["estimate"].to_list()
    auc = tables["metrics"].filter(model="tiny", metric="auc")["estimate"][0]
    if policy == "none":
        assert 61 / (1 + np.exp(-sum(weights))) == pytest.approx(3)
        assert 149 * (1 + 58 / 452 - 2 * auc) == pytest.approx(3)
    else:
        assert [*weights, auc] == [None] * 3
        assert tables["coefficients"].filter(model="known")["estimate"].null_count() == 0


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("command", [("run", "s.study"), ("check", "s.study", "--data")])
@pytest.mark.parametrize(
    ("declared", "terms", "guarded"),
    [
        ("number", "x", "line 2, column `ward`: a value of the form `AAAAA 99` is not a number"),
        ("text", 'factor(ward, levels = ["north"])', "has a rare value"),
        ("text", 'x + factor(ward, ref = "ZEBRA 1")', "has the reference level"),
    ],
)
def test_a_refusal_quotes_only_public_data(prespec, policy, command, declared, terms, guarded):
    rows = pl.DataFrame({"id": range(60), "x": range(60), "y": [0, 1] * 30, "ward": ["ZEBRA 17"] + ["north"] * 59})
    rows.write_csv("patients.csv")
    Path("s.study").write_text(
        f'data {{ root = "."  patients = table("patients", id = "id", x = number, y = flag, ward = {declared}) }}'
        f' features {{ w = ward }} models {{ m = logistic(y ~ {terms}) }} report {{ disclosure = "{policy}" }}'
    )
    done = prespec(*command)
    if policy == "none" and "ref =" not in terms:
        assert "ZEBRA 17" in done.err
    else:
        assert guarded in done.err and "ZEBRA 17" not in done.out + done.err
    assert done.status == 1


def test_a_file_with_no_header_does_not_show_its_first_patient(prespec):
    Path("patients.csv").write_text("PID-1,1931-02-03\nPID-2,1950-01-01\n")
    Path("s.study").write_text('data { root = "."  patients = table("patients", id = "id") }')
    told = prespec("run", "s.study").err
    assert "row of column names" in told and "PID-" not in told
