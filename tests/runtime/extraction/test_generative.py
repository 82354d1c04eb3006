"""The engine must agree with the naive interpreter on generated studies and timelines."""

import math
import time
from functools import cache, partial
from random import Random

import numpy as np
import pytest
from generated import compile_with_waivers, example, moving_example
from generated_data import as_frames
from naive import interpret, records_of
from prespec.compiler import StudyError
from prespec.compiler.plan import DAY, Bound, Episodes, Every, Filter, Preceding, rewritten, walk
from prespec.runtime.context import Context
from prespec.runtime.dataset import Entries, Family, Flags, Texts, Times
from prespec.runtime.extraction import extract, seeing
from prespec.runtime.sources import open_root

SEEDS = [*range(80), 130, 426]
ZONES = ["UTC", "Pacific/Kiritimati", "America/St_Johns"]


class DisagreementError(AssertionError):
    pass


@cache
def refereed(seed, make):
    study = make(seed)
    plan, tables = compile_with_waivers(study.text), study.tables()
    return study, plan, tables, *interpret(plan, tables)


def compare(seed, engine_reads=lambda plan: plan, make=example):
    """Each seed has its own order of rows, size of shards and number of jobs."""
    study, plan, tables, attrition, expected = refereed(seed, make)
    random, plan = Random(seed), engine_reads(plan)
    shard_events, jobs = random.choice([10_000, 100, 25]), random.choice([1, 2])
    root = open_root(as_frames(random, study.clock, tables))
    wanted = [feature.node for feature in plan.features]
    run = partial(extract, Context(plan, jobs), root, wanted, None, shard_events=shard_events)
    if not expected:
        with pytest.raises(StudyError, match="nobody is left"):
            run()
        return
    extracted = run()

    found, steps = rows_of(plan, extracted.dataset), extracted.attrition.select("patients", "rows", "undecided").rows()
    if steps != attrition or found.keys() != expected.keys():
        raise DisagreementError("index", steps, attrition, found.keys() ^ expected.keys(), study.text)
    for (id_, index), columns in expected.items():
        for name, value in columns.items():
            if not agree(found[id_, index][name], value):
                row = id_, index, records_of(tables, id_)
                raise DisagreementError(name, found[id_, index][name], value, row, study.text)


@pytest.fixture(params=ZONES)
def zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield request.param
    time.tzset()


def test_the_engine_agrees_with_the_naive_interpreter(zone):
    for seed in SEEDS[ZONES.index(zone) :: len(ZONES)]:
        compare(seed)


def test_they_agree_where_rows_share_events_that_depend_on_the_index(monkeypatch):
    for seed in range(8):
        monkeypatch.setattr(seeing, "PAIRS_AT_ONCE", 10_000 if seed % 3 else 20)
        compare(seed, make=moving_example)


def test_the_studies_use_every_construct():
    studies = [(study, plan) for study, plan, _, _, rows in (refereed(seed, example) for seed in SEEDS) if rows]
    text = "".join(study.text.partition("cohort {")[2] for study, _ in studies)
    functions = """each every as_of episodes ongoing period_end covered distinct derive preceding slope member ancestors
        words starts concepts icd9 icd10 any count first last since sum mean median sd min max n_distinct"""
    spellings = [
        "descendants",
        "reset =",
        "within =",
        "by = code",
        "by = [",
        "code)$value - mean",
        "reports[",
        "$known",
    ]
    spellings += ['same_day = "after"', 'same_day = "before"', *(f"{name}(" for name in functions.split())]
    assert [spelling for spelling in spellings if spelling not in text] == []
    nodes = list(walk(feature.node for _, plan in studies for feature in plan.features))
    assert {"Merge", "Merged", "Distinct", "Summary"} <= {type(node).__name__ for node in nodes}
    assert any(getattr(node, "known", None) == "end" for node in nodes)
    assert any(
        getattr(node, "value", None) and getattr(node, "system", None) for node in nodes if hasattr(node, "codes")
    )


BROKEN_BOUNDS = {
    "an edge of a window changes sides": (Bound, lambda bound: bound.replace(inclusive=not bound.inclusive)),
    "a date is taken as its midnight": (Bound, lambda bound: bound.replace(by_day=False)),
    "rows are seen as they finally stand": (Filter, lambda stream: stream.replace(seen_at=None)),
    "a gap is a day longer": (Episodes, lambda stream: stream.replace(gap=stream.gap + DAY)),
    "nothing earlier is out of reach": (Preceding, lambda stream: stream.replace(within=None)),
    "a month is four weeks": (Every, lambda index: index.replace(step=index.step.replace(value=28 * DAY, months=None))),
}


@pytest.mark.parametrize("bound", BROKEN_BOUNDS)
def test_they_disagree_when_the_engine_has_a_bound_wrong(bound):
    kind, change = BROKEN_BOUNDS[bound]

    def broken(node):
        return rewritten(node, lambda part: change(part) if isinstance(part, kind) else part)

    def misread(plan):
        features = tuple(feature.replace(node=broken(feature.node)) for feature in plan.features)
        return plan.replace(features=features, cohort=plan.cohort.replace(index=broken(plan.cohort.index)))

    with pytest.raises(DisagreementError):
        [compare(seed, misread) for seed in SEEDS if misread(plan := refereed(seed, example)[1]).digest != plan.digest]


def rows_of(plan, dataset):
    columns = {feature.name: dataset.values[feature.node] for feature in plan.features}
    columns |= {outcome.name: dataset.outcomes[outcome.node] for outcome in plan.outcomes}
    return {
        (dataset.ids[int(patient)], dataset.index[row]): {name: entry(column, row) for name, column in columns.items()}
        for row, patient in enumerate(dataset.patient)
    }


def entry(column, row):
    match column:
        case Texts():
            return None if column.codes[row] < 0 else column.levels[column.codes[row]]
        case Family(values=Entries() as entries):
            span = slice(entries.starts[row], entries.starts[row + 1])
            values = np.full(len(column.members), column.absent)
            values[entries.members[span]] = entries.values[span]
            return {name: entry(values, n) for n, name in enumerate(column.members)}
        case Family():
            return {name: entry(column.values[n], row) for n, name in enumerate(column.members)}
        case Flags():
            return entry(column.happened, row)
        case Times():
            return None if math.isnan(column.time[row]) else (float(column.time[row]), int(column.status[row]))
    return None if math.isnan(column[row]) else float(column[row])


def agree(found, expected):
    """The tolerance is for rounding alone: on a calendar time it is about a millisecond."""
    if isinstance(found, dict):
        return expected.values.keys() <= found.keys() and all(agree(found[name], expected[name]) for name in found)
    if expected is None or isinstance(expected, str | bool):
        return found == expected
    return found == pytest.approx(expected, rel=1e-12, abs=1e-10)
