"""Locking a study, once it has made the choices that would otherwise be made after seeing the data."""

from collections.abc import Iterator
from pathlib import Path

from ..dsl.diagnostics import Diagnostic, StudyError, refusal
from .deviations import deviations_of
from .english import layers
from .english.wording import listing
from .functions import REDUCERS
from .lock import Lock, lock_path, locks_in, write_lock
from .nodes import amount, arguments_of
from .plan import Call, Constant, Factor, Index, Matches, Plan, Reduce, Shorthand, Value

_MOST_NAMED = 8
_FIRST_PRESENT = ("coalesce", "earliest", "latest")
_TOLERANT = (*_FIRST_PRESENT, "missing", "and", "or", "in", "if_else", "case")  # may have a value if a part has none


def lock_study(study: Path, plan: Plan, replace: bool) -> Lock:
    if study.suffix.lower() in (".json", ".lock") or not study.is_file():
        raise refusal("only a study file of your own can be locked", "give the path of its .study file")
    if plan.lock and not replace:
        raise refusal(
            f"{study} was locked on {locks_in(plan.lock)[-1].when}",
            'keep the lock, and explain each change: study { deviations = [name = "why"] }',
            "or add --replace: the earlier lock stays in the file, and reports mention it",
        )
    if questions := list(_open_choices(plan)):
        raise StudyError(*questions)
    return write_lock(plan, lock_path(study), tuple(map(str, deviations_of(plan))))


def _open_choices(plan: Plan) -> Iterator[Diagnostic]:
    known = {value: False for r in plan.cohort.rules for value in _assured(r.rule.condition, r.rule.include)}

    for model in plan.models:
        if model.missing_is_default and (inner := layers(model.node)[-1]).kind != "fitted":
            names = [
                *dict.fromkeys(
                    f"`{v.name}`" for term in model.terms for v in term if _can_be_missing(v.node.value, known)
                )
            ]
            if len(names) > _MOST_NAMED:
                names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1:,} other predictors"]
            ways = '"complete"' if inner.kind == "score" else '"complete", "impute", "indicator" or mice(20)'
            if names:
                yield Diagnostic(
                    f"before the plan is locked, say what `{model.name}` does if {listing(names, 'or')} is missing",
                    (
                        f"add to the model: missing = {ways}",
                        f'or confirm the default: missing = "{inner.options["missing"]}"',
                    ),
                )


def _can_be_missing(value: Value, known: dict[Value, bool]) -> bool:
    """`known` holds the answers so far."""
    if value not in known:
        parts = (_can_be_missing(operand, known) for operand in value.operands)
        match value:
            case Index() | Call(function="missing"):
                known[value] = False
            case Constant():
                known[value] = value.value is None
            case Factor() | Shorthand() | Matches():
                known[value] = any(parts)
            case Reduce():
                known[value] = not REDUCERS[value.function].zero_if_empty
            case Call() if value.function in _FIRST_PRESENT:
                known[value] = all(parts)
            case _:
                known[value] = not isinstance(value, Call) or _can_be_undefined(value) or any(parts)
    return known[value]


def _assured(flag: Value, include: bool) -> Iterator[Value]:
    """Values that no row lacks once the rule has been applied."""
    if parts := arguments_of(flag, "and" if include else "or"):
        yield from (value for part in parts for value in _assured(part, include))
    elif not include:
        yield from (value for tested in arguments_of(flag, "missing") for value in _with_parts(tested))
    else:
        yield from _with_parts(flag)
        yield from (value for denied in arguments_of(flag, "not") for value in _assured(denied, False))
        yield from (value for tested in arguments_of(flag, "in")[:1] for value in _with_parts(tested))


def _with_parts(value: Value) -> Iterator[Value]:
    """A value, and the parts without which it would be missing."""
    yield value
    if isinstance(value, Shorthand) or (isinstance(value, Call) and value.function not in _TOLERANT):
        yield from (part for operand in value.operands for part in _with_parts(operand))


def _can_be_undefined(call: Call) -> bool:
    match call.function:
        case "divide":
            return not amount(call.arguments[1])
        case "power":
            return (exponent := amount(call.arguments[1])) is None or exponent % 1 != 0
        case "log" | "sqrt":
            return not _is_never_negative(call.arguments[0])
    return call.function in ("make_date", "strip")


def _is_never_negative(value: Value) -> bool:
    if parts := arguments_of(value, "add", "multiply"):
        return all(map(_is_never_negative, parts))
    if isinstance(value, Reduce):
        return REDUCERS[value.function].counts
    return (number := amount(value)) is not None and number >= 0
