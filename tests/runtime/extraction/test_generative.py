"""The engine must agree with the naive interpreter on generated studies and timelines."""

import math
from functools import partial
from random import Random

import pytest
from generated import CLOCKS, compile_with_waivers, examples
from generated_data import as_frames
from hypothesis import HealthCheck, given, note, settings
from hypothesis import strategies as st
from naive import interpret, records_of
from prespec.compiler import StudyError
from prespec.runtime.context import Context
from prespec.runtime.dataset import Flags, Texts, Times
from prespec.runtime.extraction import extract
from prespec.runtime.sources import open_root


@pytest.mark.parametrize("clocks", CLOCKS)
@settings(max_examples=25, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_the_engine_agrees_with_the_naive_interpreter(clocks, data):
    example = data.draw(examples(CLOCKS[clocks]))
    note(example.text)
    random = Random(example.seed)
    shard_events, jobs = random.choice([10_000, 100, 25]), random.choice([1, 2])
    plan, tables = compile_with_waivers(example.text), example.tables()
    attrition, expected = interpret(plan, tables)

    root = open_root(as_frames(random, example.clock, tables))
    wanted = [feature.node for feature in plan.features]
    run = partial(extract, Context(plan, jobs), root, wanted, None, shard_events=shard_events)
    if not expected:
        with pytest.raises(StudyError, match="nobody is left"):
            run()
        return
    extracted = run()

    assert extracted.attrition.select("patients", "rows", "undecided").rows() == attrition
    found = rows_of(plan, extracted.dataset)
    assert found.keys() == expected.keys()
    for (id_, index), columns in expected.items():
        for name, value in columns.items():
            assert agree(found[id_, index][name], value), (name, id_, index, records_of(tables, id_))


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
        case Flags():
            return entry(column.happened, row)
        case Times():
            return None if math.isnan(column.time[row]) else (float(column.time[row]), int(column.status[row]))
    return None if math.isnan(column[row]) else float(column[row])


def agree(found, expected):
    """The tolerance is for rounding alone: on a calendar time it is about a millisecond."""
    if expected is None or isinstance(expected, str | bool):
        return found == expected
    return found == pytest.approx(expected, rel=1e-12, abs=1e-10)
