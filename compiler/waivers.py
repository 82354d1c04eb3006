"""Look-ahead as an error, and waivers as the only way past it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..dsl import syntax
from ..dsl.diagnostics import Span, did_you_mean, refusal
from .lending import lent_late
from .lookahead import Cause, Knowledge, Leak, made_of
from .meanings import Streamed, mismatch, node_of, shortened
from .names import Names
from .plan import (
    Each,
    EventColumn,
    Every,
    Factor,
    Given,
    NamedModel,
    Node,
    Plan,
    Reduce,
    Validation,
    Value,
    Waiver,
    in_hash_order,
    predictors_of,
    walk,
)

KINDS = ("lookahead", "future_selection", "overlap")


@dataclass(frozen=True)
class _Subject:
    """Something that must be known at the index."""

    title: str
    value: Value
    span: Span
    waive: str


def check_waivers(plan: Plan, names: Names) -> tuple[Waiver, ...]:
    """Notes each look-ahead that no waiver permits, and each waiver that permits nothing."""
    faults, clock = names.program.faults, names.clock() if plan.cohort.index else None
    # Else a waiver may be for something that did not compile, or that a variant leaves out.
    is_whole = not faults.of("error") and names.program.only is None
    unwaived = knowledge_of(plan, names)
    known = unwaived.granting([clock.definition]) if clock else unwaived
    predictors = list(_predictors(plan, names))
    selections = [(subject, known.leak_in_choice(subject.value)) for subject in _selections(plan, names)]
    if clock:
        definition = names.program.definitions["index"]
        subject = _Subject("the index", clock.definition, definition.expression.span, "future_selection()")
        selections.insert(0, (subject, unwaived.leak_in_index()))
    selections = [(subject, leak) for subject, leak in selections if leak]

    overlaps = _overlaps(plan)
    waivers: list[Waiver] = []
    for written in names.program.waivers:
        with faults.noting():
            if written.kind.name not in KINDS:
                hints = did_you_mean(written.kind.name, KINDS), f"the waivers are {', '.join(KINDS)}"
                raise refusal(f"there is no waiver `{written.kind.name}`", *hints, span=written.kind.span)
            if not written.reason.strip():
                raise refusal("a waiver needs a reason", "say why, for the reader of the report", span=written.span)
            subjects: Sequence[Node] = []
            if written.kind.name == "lookahead":
                subjects = _waived_predictors(written, names, known, predictors, is_whole)
            elif written.kind.name == "future_selection":
                if written.names:
                    hint = "write allow future_selection() because ..."
                    raise refusal("`future_selection` takes no names", hint, span=written.names[0].span)
                subjects, selections = [subject.value for subject, _ in selections], []
            else:
                subjects = _waived_plans(written, names, overlaps, is_whole)
            if is_whole and not subjects:
                raise refusal(f"this `{written.kind.name}` waiver permits nothing", "remove it", span=written.span)
            listed = tuple(name.name for name in written.names)
            fields = {"kind": written.kind.name, "names": listed, "reason": written.reason}
            waivers.append(Waiver.model_validate(fields | {"subjects": in_hash_order(subjects)}))

    waived = known.granting(node for waiver in waivers if waiver.kind == "lookahead" for node in waiver.subjects)
    reported: set[Node] = set()
    for subject, leak in (*selections, *((subject, waived.leak(subject.value)) for subject in predictors)):
        # A feature made of a leaking feature is no second fault.
        if leak and not (subject in predictors and reported.intersection(leak.within)):
            _report(subject, leak, plan, names)
            reported |= {subject.value} if subject in predictors else set()
    for named in plan.validations:
        if named.node in overlaps and not any(named.node in waiver.subjects for waiver in waivers):
            hints = overlaps[named.node], f'or waive it: allow overlap({named.name}) because "..."'
            span, cause = names.program.definitions[named.name].expression.span, "tests on outcomes that it trained on"
            faults.error(f"the parts of `{named.name}` overlap", *hints, span=span, cause=cause)
    return tuple(waivers)


def knowledge_of(plan: Plan, names: Names) -> Knowledge:
    cohort, clock = plan.cohort, names.clock() if plan.cohort.index else None
    outcomes = [*(outcome.node for outcome in plan.outcomes), *(model.node.outcome for model in plan.models)]
    barred = made_of([*outcomes, *filter(None, (cohort.death, cohort.follow_up))], cohort.index)
    barred |= {outcome.flag for outcome in outcomes if isinstance(outcome, Given)}
    barred |= lent_late([meaning for meaning in names.worked_out() if isinstance(meaning, Streamed)])
    birth = None
    with names.program.faults.noting():
        birth = names.time("birth", Span(names.program.documents[0], 0, 0))
    return Knowledge(clock, [birth] if birth else [], barred)


def _predictors(plan: Plan, names: Names) -> Iterator[_Subject]:
    """Every feature, since a data set is made to be modelled, and every variable of a model."""
    definitions, seen = names.program.definitions, set()
    inputs = {model.name: _inputs(model, plan) for model in plan.models}
    modelled = {value for values in inputs.values() for value in values}
    for feature in plan.features:
        if plan.cohort.index or feature.node in modelled:
            seen.add(feature.node)
            span = definitions[feature.name].expression.span
            yield _Subject(f"`{feature.name}`", feature.node, span, f"lookahead({feature.name})")
    for model in plan.models:
        for value, name in inputs[model.name].items():
            if value not in seen:
                seen.add(value)
                span = names.written(value, definitions[model.name].expression.span)
                yield _Subject(f"`{name}`", value, span, f"lookahead({plan.name_of(value) or 'its name'})")


def _inputs(model: NamedModel, plan: Plan) -> dict[Value, str]:
    """What a model's predictions are made from: its variables, and the group that chooses among its fits."""
    inputs = {variable.node.value: variable.name for term in model.terms for variable in term}
    for groups in [value for value in predictors_of(model.node) if value not in inputs]:
        value = groups.value if isinstance(groups, Factor) else groups
        inputs.setdefault(value, plan.name_of(value) or "by")
    return inputs


def _overlaps(plan: Plan) -> dict[Validation, str]:
    """The plans that can put one patient's rows, and so one outcome, on both sides of a split; each with its repair."""
    found = {}
    for named in plan.validations:
        splits = [value for key, value in named.node.options.items() if isinstance(value, Value) and key != "on"]
        if isinstance(plan.cohort.index, Each | Every) and any(value.uses_index for value in splits):
            found[named.node] = "split by something that is fixed for a patient or, by date, use temporal(...)"
        if named.node.options.get("oversample_first"):
            found[named.node] = "remove `oversample_first`, which puts copies of a row on both sides"
    return found


def _waived_plans(waiver: syntax.Waiver, names: Names, overlaps: dict[Validation, str], is_whole: bool) -> list[Node]:
    plans = [names.meaning(name.name, name.span) for name in waiver.names]
    for name, plan in zip(waiver.names, plans, strict=True):
        if not isinstance(plan, Validation):
            raise mismatch("a validation plan", plan, name.span, "name the plan whose parts overlap")
        if is_whole and plan not in overlaps:
            raise refusal(f"the `overlap` waiver for `{name.name}` permits nothing", "remove it", span=name.span)
    return plans


def _selections(plan: Plan, names: Names) -> Iterator[_Subject]:
    if plan.cohort.index is None:
        return
    rules = [rule for rule in plan.cohort.rules if not rule.automatic]
    for rule, written in zip(rules, names.program.rules, strict=True):
        yield _Subject(f'the rule "{rule.label}"', rule.rule.condition, written.condition.span, "future_selection()")
    for step in (*plan.models, *plan.validations, *plan.analyses):
        for key, option in step.node.options.items():
            if isinstance(option, Value) and (isinstance(step.node, Validation) or key in ("on", "train_on")):
                span = names.written(option, names.program.definitions[step.name].expression.span)
                yield _Subject(f"the choice of rows for `{step.name}`", option, span, "future_selection()")


def _waived_predictors(
    waiver: syntax.Waiver, names: Names, known: Knowledge, predictors: list[_Subject], is_whole: bool
) -> list[Node]:
    if not waiver.names:
        hint = "name what it permits: allow lookahead(sodium), or lookahead(features) for all"
        raise refusal("this `lookahead` waiver names nothing", hint, span=waiver.span)
    leaking = [predictor.value for predictor in predictors if known.leak(predictor.value)]
    subjects: list[Node] = []
    for name in waiver.names:
        if name.name == "features" and not names.has("features"):
            subjects += leaking
            continue
        meaning = names.meaning(name.name, name.span)
        node = node_of(meaning)
        if not isinstance(meaning, Value | Streamed):
            raise mismatch("a feature", meaning, name.span, "name the predictor that is not known at the index")
        if is_whole and not (node in walk(leaking) and (isinstance(meaning, Streamed) or known.leak(meaning))):
            message = f"the `lookahead` waiver for `{name.name}` permits nothing"
            names.program.faults.error(message, "remove it: no predictor needs it", span=name.span)
        subjects.append(node)
    return subjects


def _report(subject: _Subject, leak: Leak, plan: Plan, names: Names) -> None:
    culprit = next((node for node in leak.within if node in names.spans), subject.value)
    span = names.written(culprit, subject.span)
    cause, repair = cause_and_repair(leak, plan, names, span)
    message = f"{subject.title} is not known at the index"
    if subject.title == "the index":
        message = "the index depends on what happens later"
    names.program.faults.error(
        message, repair, f'or waive it: allow {subject.waive} because "..."', span=span, cause=cause
    )


def cause_and_repair(leak: Leak, plan: Plan, names: Names, span: Span) -> tuple[str, str]:
    written = shortened(min(names.spans.get(leak.node) or [span], key=lambda place: place.start))
    name = (plan.name_of(leak.node) if isinstance(leak.node, EventColumn) else None) or written
    match leak.cause:
        case Cause.NO_WINDOW:
            assert isinstance(leak.node, Reduce)
            stream = shortened(names.written(leak.node.stream, span))
            windowed = f"{stream[:-1]}, time <= index]" if stream.endswith("]") else f"{stream}[time <= index]"
            return "reads every event, even one from after the prediction", f"add a window: {windowed}"
        case Cause.LATE_WINDOW:
            return "its window may end after the prediction", "end the window by the index: [..., time <= index]"
        case Cause.SAME_DAY:
            cause = "the index has a time of day, and an event dated that day may have come after it"
            return cause, "leave that day out: [..., time < index]"
        case Cause.DATE_AHEAD:
            repair = f"use it only once it has come: {name} <= index & !missing({name})"
            return f"`{name}` may lie after the prediction, and so may its being missing", repair
        case Cause.OF_THE_OUTCOME:
            return f"an outcome, `death` or `follow_up` is made of `{name}`", "leave it out"
        case Cause.UNDECLARED_COLUMN:
            assert isinstance(leak.node, EventColumn)
            repair = f'say when it is known: {name} = {leak.node.type}(known = "time"), or known = "end"'
            return f"`{name}` may be filled in only when its event ends", repair
        case Cause.LENT_COLUMN:
            repair = 'give this table that end too, end = "the column", and declare the column with known = "end"'
            return f"`{name}` is joined from a table that has it only when its event ends", repair
        case Cause.LATE_COLUMN:
            return "this is known only when its event ends", "add a window that ends by the index: [time <= index]"
        case Cause.LATE_RECORD:
            repair = "add a window that ends by the index or, for an index, use the time of entry: min(stream$known)"
            return "a record may be entered after its event", repair
        case Cause.OPEN_DEADLINE:
            repair = f"give it a fixed limit, as in earliest({name}, 2023-12-31), or leave this to `follow_up`"
            return "until it comes, a later time cannot be told from a missing one, which gives nothing", repair
        case Cause.SAME_DAY_BOUND:
            cause = f"the index has a time of day, and `{name}` may come later on that day"
            return cause, f"let it decide from the next day: time > {name} to start a window, time <= {name} to end one"
        case Cause.FIRST_TO_END:
            cause = "which of these comes first is not known while an earlier event is still open"
            return cause, "take the first to end: min(stream$end)"
        case Cause.LATER_EVENTS:
            return "only later records can settle this", "use a time that is known when it comes: first(stream)$time"
