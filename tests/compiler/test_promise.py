"""In a study with no waiver, forgetting all that became known after a row's index changes nothing about that row.

The naive interpreter works the studies out; `test_generative.py` holds the engine to it.
"""

import math
from functools import cache
from random import Random

import pytest
from generated_near_the_line import accepted
from naive import indexes, records_of
from naive_rows import Row
from naive_streams import has_come
from naive_values import as_seconds, day_of, present
from prespec.compiler import cases, lookahead, timing
from prespec.compiler.plan import DAY, Each, Episodes, Every, Reduce, Role, Type, walk

SEEDS = range(120)
PATIENTS = 10
studies = cache(accepted)


class LookAheadError(AssertionError):
    pass


def seconds(time):
    return None if time is None else time * DAY if isinstance(time, float) else as_seconds(time)


def as_known(records, clock, now, now_type):
    """A patient's records as someone would have found them at a moment."""

    def is_past(time, kind):
        return has_come(seconds(time), Type(kind), now, now_type)

    def patient(record):
        kinds = {"entered": clock.patients, "left": clock.patients, "died": clock.stays}
        return record | {name: None for name, kind in kinds.items() if not is_past(record[name], kind)}

    def stay(record):
        return record if is_past(record["end"], clock.stays) else record | dict.fromkeys(["end", "dose", "urgent"])

    return records | {
        "patients": [patient(record) for record in records["patients"]],
        "notes": [note for note in records["notes"] if note["time"] is None or is_past(note["time"], clock.notes)],
        "reports": [report for report in records["reports"] if is_past(report["filed"], clock.patients)],
        "stays": [stay(record) for record in records["stays"] if is_past(record["time"], clock.stays)],
    }


def as_the_index_assumes(records, index):
    """Without the records that break the assumptions under "What may be the index" in docs/lookahead.md."""
    nodes = list(walk([index]))
    reads = [n for n in nodes if isinstance(n, Each | Reduce) and isinstance(n.value, Role)]
    for table, header, role in (("stays", "end", "end"), ("reports", "filed", "known")):
        if any(read.value.name == role for read in reads):
            records = records | {table: [record for record in records[table] if _in_order(record, header)]}
    first_end = any(isinstance(n, Reduce) and (n.function, n.value.name) == ("first", "end") for n in reads)
    if first_end or any(isinstance(node, Episodes) and "end" in node.stream.roles for node in nodes):
        return records | {"stays": _apart(records["stays"])}
    return records


def _in_order(record, header):
    start, later = record["time"], record[header]
    if start is None or later is None:
        return True
    return (
        seconds(start) <= seconds(later)
        if type(start) is type(later)
        else day_of(seconds(start)) < day_of(seconds(later))
    )


def _apart(stays):
    apart = []
    for stay in sorted((stay for stay in stays if stay["time"] is not None), key=lambda stay: stay["time"]):
        if not apart or stay["time"] > max(present([apart[-1]["time"], apart[-1]["end"]])):
            apart.append(stay)
    return apart


def moments(records, example, index, random):
    """The patient's indexes, and the times that would have seemed to be indexes at some point in the record."""
    real = indexes(Row(records), index)
    times = sorted(present(seconds(stay[role]) for stay in records["stays"] for role in ("time", "end")))
    cuts = [day_of(time) if index.type is Type.DATE else time for time in random.sample(times, min(3, len(times)))]
    seeming = {t for cut in cuts for t in indexes(Row(as_known(records, example.clock, cut, index.type)), index)}
    return [t for group in (real, sorted(seeming - set(real))) for t in random.sample(group, min(3, len(group)))]


def row_at(plan, records, now):
    """Each rule's verdict and each feature; None if there is no row."""
    if now not in indexes(Row(records), plan.cohort.index):
        return None
    row = Row(records, now)
    verdicts = {rule.label: bool(row.value(rule.rule.condition)) for rule in plan.cohort.rules if not rule.automatic}
    return verdicts | {feature.name: row.feature(feature.node) for feature in plan.features}


def check(example, plan):
    """The number of rows at which the promise was tried."""
    tables, index, random, rows = example.tables(patients=PATIENTS), plan.cohort.index, Random(example.seed), 0
    for patient in tables["patients"]:
        records = as_the_index_assumes(records_of(tables, patient["id"]), index)
        for now in moments(records, example, index, random):
            finally_ = row_at(plan, records, now)
            then = row_at(plan, as_known(records, example.clock, now, index.type), now)
            if finally_ != then:
                changed = [name for name in then if then[name] != finally_[name]] if then and finally_ else ["index"]
                raise LookAheadError(changed, patient["id"], now, example.text)
            rows += then is not None
    return rows


def test_the_promise():
    assert sum(check(*study) for seed in SEEDS if (study := studies(seed))) > 4 * len(SEEDS)


def test_the_accepted_studies_are_varied():
    plans = [study[1] for seed in SEEDS if (study := studies(seed))]
    features = [feature.node for plan in plans for feature in plan.features]
    assert {Each, Every, Reduce} <= {type(plan.cohort.index) for plan in plans}
    kinds = {type(node).__name__ for node in walk(features)}
    assert {"Merge", "Distinct", "Episodes", "Preceding", "Shorthand", "PatientColumn"} <= kinds
    assert any(feature.families for feature in features)
    assert any(plan.cohort.rules for plan in plans)
    assert not any(plan.waivers for plan in plans)


BROKEN_RULES = {
    "a window may end a day late": (timing.Clock, "_allowed", lambda clock, kind: DAY),
    "a date on the day of a datetime has come": (timing.Clock, "_allowed", lambda clock, kind: 0),
    "a patient's date has always come": (timing.Clock, "has_come", lambda clock, time: True),
    "every bound ends a window": (timing.Clock, "_lead_of_bound", lambda clock, end, events: -math.inf),
    "nothing arrives late": (lookahead, "_late_part", lambda *_, **__: None),
    "a later date is as a missing one": (lookahead, "if_later", lambda value, time, _: cases.if_missing(value, time)),
    "any time may be the index": (lookahead.Knowledge, "leak_in_index", lambda knowledge: None),
}


@pytest.mark.parametrize("rule", BROKEN_RULES)
def test_the_promise_fails_when_a_rule_is_broken(rule, monkeypatch):
    monkeypatch.setattr(*BROKEN_RULES[rule])
    with pytest.raises(LookAheadError):
        sum(check(*study) for seed in SEEDS if (study := accepted(seed)))
