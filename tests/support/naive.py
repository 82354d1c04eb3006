"""A deliberately naive interpreter of plans, which shares no code with the engine and referees it.

A table is a list of dicts of Python values, with the patient under "id". `concept_ancestor` is everyone's.
"""

from naive_outcomes import outcome
from naive_rows import Row
from naive_values import day_of, moved, present
from prespec.compiler.plan import Each, Every


def interpret(plan, tables):
    """The attrition, as (patients, rows, undecided) per step, and each (id, index)'s features and outcomes by name."""
    cohort = plan.cohort
    ids = sorted({record["id"] for table in cohort.population for record in tables[table.source.name]})
    rows = [(id_, Row(records_of(tables, id_))) for id_ in ids]
    attrition = [_remaining(rows, undecided=0)]
    if cohort.index is not None:
        rows = [(id_, Row(row.records, index)) for id_, row in rows for index in indexes(row, cohort.index)]
        attrition.append(_remaining(rows, undecided=0))
    for rule in (labelled.rule for labelled in cohort.rules):
        verdicts = [row.value(rule.condition) for _, row in rows]
        rows = [row for row, verdict in zip(rows, verdicts, strict=True) if bool(verdict) == rule.include]
        attrition.append(_remaining(rows, undecided=verdicts.count(None)))
    return attrition, {(id_, row.index): _columns(plan, row) for id_, row in rows}


def records_of(tables, id_):
    return {name: [record for record in table if record.get("id", id_) == id_] for name, table in tables.items()}


def indexes(row, index):
    if isinstance(index, Each):
        return sorted(set(present(row.value(index.value, event) for event in row.events(index.stream))))
    if not isinstance(index, Every):
        return present([row.value(index)])
    start, stop, times = row.value(index.start), row.value(index.stop), []
    while start is not None and stop is not None:
        time = moved(start, index.type, index.step, len(times))
        if time > stop if index.start.type is index.stop.type else day_of(time) > day_of(stop):
            break
        times.append(time)
    return times


def _remaining(rows, undecided):
    return len({id_ for id_, _ in rows}), len(rows), undecided


def _columns(plan, row):
    index_type = plan.cohort.index and plan.cohort.index.type
    features = {feature.name: row.feature(feature.node) for feature in plan.features}
    return features | {named.name: outcome(row, named.node, index_type) for named in plan.outcomes}
