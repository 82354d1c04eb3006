"""From study text to values worked by hand, for what the compiler writes out before either interpreter sees it."""

from datetime import date

import polars as pl
import pytest
from generated import compile_with_waivers
from naive import interpret
from prespec.runtime.context import Context
from prespec.runtime.extraction import extract
from prespec.runtime.sources import open_root

STUDY = """
data {
  patients = table("patients", id = "id")
  stays = events("stays", id = "id", time = "time", end = "end", code = "code", cost = number(known = "end"))
  labs  = events("labs", id = "id", time = "time", code = "code", value = "value")
}
codes { groups = codelist("groups.csv", system = "icd10", category = "group") }
cohort { index = 2020-03-31 }
"""
GROUPS = "code,group\nE11,diabetes\nE11.2,kidney\nI50,heart\n"
STAYS = [
    ("2020-01-10", "2020-02-15", "E11.9", 1.0),
    ("2020-03-01", "2020-03-31", "E11.21", 2.0),  # ends on the day of the index
    ("2020-03-20", "2020-04-05", "I50", 4.0),
    ("2020-03-31", "2020-04-10", "I50", 8.0),  # starts on it
    ("2020-04-01", None, "J45", 16.0),
]
LABS = [
    ("2019-12-31", "Na", 140.0),
    ("2020-01-31", "Na", 130.0),
    ("2020-02-03", "K", 4.0),
    ("2020-02-29", "Na", 150.0),
    ("2020-03-31", "K", 5.0),
    ("2020-04-02", "Na", 120.0),
]
WORKED = {
    "count(ongoing(stays))": 2,
    "sum(ongoing(stays)$cost)": 0,
    "as_of(count(ongoing(stays)), 2020-02-15)": 0,
    "as_of(count(ongoing(stays)), 2020-02-14)": 1,
    "(period_end(stays) - index) / 1d": 10,
    'missing(period_end(stays[code == "E11.21"]))': True,
    "missing(as_of(period_end(stays), 2020-04-01))": True,  # one stay has no end
    "covered(labs, from = 2019-12-31, every = 1mo, periods = 3)": True,  # from 31 December, 31 January, 29 February
    'covered(labs[code == "K"], from = 2020-01-31, every = 1mo, periods = 2)': False,  # 31 March is in neither
    "covered(labs, from = 2020-01-01, every = 1mo, periods = 3)": True,
    "covered(labs, from = 2020-01-01, every = 30d, periods = 2)": False,
    "sum(stays[time <= index]$cost)": 3,
    "as_of(sum(stays[time <= index]$cost), index - 1d)": 1,
    "as_of(since(labs[time < index]) / 1d, index - 1mo)": 26,
    'member(count(labs[time <= index], by = code), "Na")': 3,
    'member(count(labs[time <= index], by = code), "Cl")': 0,
    'member(count(labs[time <= index], by = [code, value > 135]), "Na", true)': 2,
    'member(last(labs[time <= index], by = code)$value - mean(labs[time <= index]$value, by = code), "K")': 0.5,
    'category(first(stays[time <= index])$code, groups) == "diabetes"': True,
    'count(stays[category(code, groups) == "kidney"])': 1,
    "missing(category(last(stays)$code, groups))": True,
    "sum(episodes(labs, gap = 3d, low = any(value < 125))[time <= index]$low)": 2,
    "count(episodes(labs, gap = 3d, low = any(value == 120))[low, time <= index])": 0,
    "count(episodes(labs, gap = 3d, low = any(value == 120))[low])": 1,
}


def tables():
    def day(text):
        return text and date.fromisoformat(text)

    return {
        "patients": [{"id": "a"}],
        "stays": [{"id": "a", "time": day(t), "end": day(e), "code": c, "cost": cost} for t, e, c, cost in STAYS],
        "labs": [{"id": "a", "time": day(t), "code": code, "value": value} for t, code, value in LABS],
    }


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("worked")
    (folder / "groups.csv").write_text(GROUPS)
    features = "\n".join(f"feature_{n} = {expression}" for n, expression in enumerate(WORKED))
    return compile_with_waivers(f"{STUDY} features {{ {features} }}", folder)


def test_the_naive_interpreter(plan):
    (row,) = interpret(plan, tables())[1].values()
    assert {expression: row[f"feature_{n}"] for n, expression in enumerate(WORKED)} == WORKED


def test_the_engine(plan):
    root = open_root({name: pl.DataFrame(rows) for name, rows in tables().items()})
    nodes = {feature.name: feature.node for feature in plan.features}
    dataset = extract(Context(plan, 1), root, list(nodes.values()), None).dataset
    assert {expression: dataset.numbers(nodes[f"feature_{n}"])[0] for n, expression in enumerate(WORKED)} == WORKED
