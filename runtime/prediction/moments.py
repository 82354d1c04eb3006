"""Who is scored and when: the study's cohort, without what only the future can tell."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time

from ...compiler import StudyError, refusal
from ...compiler.lookahead import Knowledge
from ...compiler.nodes import compared, constant, is_missing, joined
from ...compiler.plan import (
    Cohort,
    Constant,
    Each,
    Events,
    Every,
    Index,
    LabelledRule,
    Node,
    Plan,
    Reduce,
    Rule,
    Table,
    Type,
    Value,
    walk,
)
from ...compiler.timing import Clock
from ..extraction.indexes import UpTo
from ..notices import Notice
from ..sources import Root

_FOLLOWED = "Followed after the index"
_EXAMPLE = "write a date as 2024-03-31, or a time as 2024-03-31T08:00, with no time zone"


def moment_of(plan: Plan, at: str | date) -> Constant:
    index = plan.cohort.index
    if index is None or not index.type.is_calendar:
        raise refusal("this study has no `index` on the calendar, so it cannot predict at a date", "leave out --at")
    try:
        when = datetime.fromisoformat(at if isinstance(at, str) else at.isoformat())
    except ValueError:
        raise refusal(f'"{at}" is not a date', _EXAMPLE) from None
    if when.tzinfo:
        raise refusal(f'"{at}" has a time zone', _EXAMPLE)
    if index.type is Type.DATE and when.time() != time():
        raise refusal("this study's index is a date, with no time of day", f"write {when.date()}")
    return constant((when - datetime(1970, 1, 1)).total_seconds(), index.type)


def scoring_plan(
    plan: Plan, root: Root, values: Sequence[Value], moment: Constant | None, with_history: bool
) -> tuple[Plan, list[Notice]]:
    """A plan that extracts these values and nothing else, and what a reader must know of how it differs."""
    cohort, waived = plan.cohort, _waived(plan, "future_selection")
    rules = [rule for rule in cohort.rules if not (rule.automatic and rule.label == _FOLLOWED)]
    notices = list(_waiver_notices(plan, values))
    if len(rules) < len(cohort.rules):
        notices.append(Notice("Follow-up is not read, so patients who have left are scored too.", warning=False))
    cohort = cohort.replace(rules=tuple(r for r in rules if r.rule.condition not in waived), follow_up=None)
    if moment is not None:
        cohort, added = _moved(plan, cohort, values, moment, with_history)
        notices += added
    used = set(walk([*values, *cohort.replace(population=()).nodes]))
    if plan.cohort.index in waived & used:
        notices.append(Notice("The study's own index depends on what happens later: it may change as the data grow."))
    absent = [table for table in cohort.population if table not in used and not _is_there(root, table)]
    if len(absent) < len(cohort.population):
        cohort = cohort.replace(population=tuple(table for table in cohort.population if table not in absent))
        text = "`{table}` is not needed and cannot be read, so a patient who is only there is not scored."
        notices += [Notice(text, {"table": table.source.name}, warning=False) for table in absent]
    features = tuple(feature for feature in plan.features if feature.node in values)
    return plan.replace(cohort=cohort, features=features, outcomes=(), models=(), validations=(), analyses=()), notices


def _waived(plan: Plan, kind: str) -> set[Node]:
    return {subject for waiver in plan.waivers if waiver.kind == kind for subject in waiver.subjects}


def _waiver_notices(plan: Plan, values: Sequence[Value]) -> Iterator[Notice]:
    selections = _waived(plan, "future_selection")
    for rule in plan.cohort.rules:
        if rule.rule.condition in selections:
            text = 'The rule "{rule}" depends on the future, so it is not applied: rows that it removes are scored.'
            yield Notice(text, {"rule": rule.label})
    ahead = _waived(plan, "lookahead").intersection(walk(values))
    for name in sorted({plan.name_of(node) or "a predictor" for node in ahead}):
        text = "`{name}` is under a lookahead waiver: it may use what came after the index, or not be recorded yet."
        yield Notice(text, {"name": name})


def _moved(
    plan: Plan, cohort: Cohort, values: Sequence[Value], moment: Constant, with_history: bool
) -> tuple[Cohort, list[Notice]]:
    own, now = cohort.index, Index(type=moment.type)
    assert own is not None
    conditions, notices = dict[str, Value](), []
    birth = _birth(plan)
    if birth:
        conditions["Born by then"] = joined("or", [is_missing(birth), compared("<=", birth, now)])
    # The study was proved free of look-ahead at its own index, which may lie after this moment.
    known = Knowledge(Clock(moment), [*filter(None, [birth]), *_waived(plan, "lookahead")], ())
    chosen = (rule.rule.condition for rule in cohort.rules if not rule.automatic)
    if any(map(known.leak, values)) or any(map(known.leak_in_choice, chosen)):
        conditions["The study's own index has come"] = compared("<=", _first_moment(own), now)
        notices.append(Notice("Some inputs are known only from the study's own index: nobody is scored before it."))
    rules = [LabelledRule(label=label, rule=Rule(condition=c, include=True)) for label, c in conditions.items()]
    index: Value = moment
    if with_history and isinstance(own, Each | Every):
        index = UpTo(type=own.type, earlier=own.replace(stop=moment) if isinstance(own, Every) else own, last=moment)
    return cohort.replace(index=index, rules=(*rules, *cohort.rules)), notices


def _birth(plan: Plan) -> Value | None:
    named = (n.node for n in (*plan.features, *plan.definitions) if n.name.rpartition("$")[2] == "birth")
    return next((node for node in named if isinstance(node, Value) and _is_date_of_row(node)), None)


def _is_date_of_row(value: Value) -> bool:
    return value.type.is_calendar and not value.per_event


def _first_moment(index: Value) -> Value:
    if isinstance(index, Each):
        return Reduce(type=index.type, function="min", stream=index.stream, value=index.value)
    return index.start if isinstance(index, Every) else index


def _is_there(root: Root, table: Table | Events) -> bool:
    try:
        next(iter(root.pieces(table.source, (), table.id)), None)
    except StudyError:
        return False
    return True
