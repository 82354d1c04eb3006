"""Numbers and names as the report prints them."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ...compiler.english import English
from ...compiler.plan import NamedModel, Plan, Surv, Type, spell

HIDDEN = "hidden"
NOT_ESTIMABLE = "not estimable"

Record = Mapping[str, Any]  # a row of a released table


def count(value: float | None) -> str:
    return HIDDEN if value is None else f"{value:,.0f}"


def fixed(value: float, decimals: int) -> str:
    if not math.isfinite(value):
        return "∞" if value > 0 else "−∞"
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")


def decimals_for(value: float, digits: int) -> int:
    """The decimal places that show so many significant digits."""
    return max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value and math.isfinite(value) else 0


def significant(value: float, digits: int = 3) -> str:
    if value and math.isfinite(value) and not 1e-6 <= abs(value) < 1e7:
        return f"{value:.{digits - 1}e}".replace("-", "−")
    return fixed(value, decimals_for(value, digits))


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else fixed(p, 3 if p < 0.1 else 2)


def with_interval(row: Record, decimals: int) -> str:
    """A row's `estimate` with its `lower` and `upper`."""
    if row["estimate"] is None:
        return HIDDEN if row["hidden"] else NOT_ESTIMABLE
    estimate = fixed(row["estimate"], decimals)
    if row["lower"] is None or row["upper"] is None:
        return estimate
    return f"{estimate} ({between(row['lower'], row['upper'], decimals)})"


def between(low: float, high: float, decimals: int) -> str:
    return f"{fixed(low, decimals)} to {fixed(high, decimals)}"


def reasons(notes: Iterable[tuple[str, str]]) -> str:
    """Each reason once, after all that it is given for."""
    subjects: dict[str, list[str]] = {}
    for reason, subject in dict.fromkeys(notes):
        subjects.setdefault(reason, []).append(subject)
    return " ".join(f"{', '.join(names)}: {reason.rstrip('.')}." for reason, names in subjects.items())


def horizon(model: NamedModel, time: float | None) -> str:
    """Words to follow a measure's name, such as " at 5 years"; nothing where there is no horizon."""
    if time is None:
        return ""
    return f" at time {spell(time)}" if is_unitless(model) else f" at {English.length(time)}"


def is_unitless(model: NamedModel) -> bool:
    outcome = model.node.outcome
    return isinstance(outcome, Surv) and outcome.time.type is Type.NUMBER


def title_of_plan(plan: Plan, name: str) -> str:
    return next((named.title for named in plan.validations if named.name == name), name)


def title_of_feature(plan: Plan, term: str) -> str:
    """A feature's label in place of its name. It is cut short before a level or member in brackets is."""
    name, bracket, member = term.partition("[")
    label = next((named.label for named in (*plan.features, *plan.definitions) if named.name == name), None)
    if not label:
        return term
    return f"{clipped(label, max(16, 38 - len(member)))} [{member}" if bracket else label


def title_of_pair(plan: Plan, first: str, second: str | None) -> str:
    """Each is cut short, so that a long first one leaves room for the second."""
    if second is None:
        return title_of_feature(plan, first)
    one, other = title_of_feature(plan, first), title_of_feature(plan, second)
    return f"{clipped(one, max(18, 37 - len(other)))} & {clipped(other, max(18, 37 - len(one)))}"


def with_labels(plan: Plan, text: str) -> str:
    """As in the Methods, the label of a model, plan or feature goes before its name."""
    named = (*plan.features, *plan.validations, *plan.models)
    labels = {f"`{one.name}`": f"{one.label} (`{one.name}`)" for one in named if one.label}
    return re.sub(r"`\w+`", lambda name: labels.get(name[0], name[0]), text)


def outcome_of(plan: Plan, model: NamedModel) -> str:
    outcome = model.node.outcome
    titles = (named.title for named in plan.outcomes if named.node == outcome)
    return next(titles, model.formula.partition("~")[0].strip())
