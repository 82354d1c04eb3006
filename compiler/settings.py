"""The keys of the `study` and `report` blocks."""

from collections.abc import Iterable
from typing import Any

from ..dsl import syntax
from ..dsl.diagnostics import did_you_mean, refusal
from .faults import each
from .functions.kinds import WORDS, choice, number, several
from .functions.table import Kind
from .meanings import as_written, mismatch
from .plan import Constant, FlagOutcome, Named, Outcome, ReportSettings, Type, Value
from .scope import Scope
from .tripod import PROSE_KEYS

MOST_IN_TABLE_ONE = 60


def _named(scope: Scope, expression: syntax.Expression) -> Named[Any]:
    name, meaning = as_written(expression.span), scope.meaning(expression)
    definition = scope.names.program.definitions.get(name)
    label = definition.label if definition else None
    if isinstance(meaning, Outcome):
        return Named[Outcome](name=name, label=label, node=meaning)
    return Named[Value](name=name, label=label, node=scope.operand(expression).single())


def _characteristic(scope: Scope, expression: syntax.Expression) -> Named[Value]:
    if not isinstance((named := _named(scope, expression)).node, Value) or isinstance(named.node, Constant):
        raise mismatch("a feature", named.node, expression.span, "name it without quotes")
    return named


def _grouping(scope: Scope, expression: syntax.Expression) -> Named[Any]:
    node = (named := _named(scope, expression)).node
    if not (isinstance(node, FlagOutcome) or (isinstance(node, Value) and node.type in (Type.FLAG, Type.TEXT))):
        raise mismatch("a flag, text or a flag outcome", node, expression.span, "make groups with factor() or cut()")
    return named


def _reasons(scope: Scope, expression: syntax.Expression) -> tuple[tuple[str, str], ...]:
    example = 'write deviations = [sodium = "why it changed", "A rule\'s label" = "why"]'
    if not isinstance(expression, syntax.List):
        raise refusal("`deviations` is a list of reasons, each under a name", example, span=expression.span)
    reasons: dict[str, str] = {}
    for item in expression.items:
        if not item.keyword:
            raise refusal("this reason does not say which deviation it is for", example, span=item.value.span)
        if item.keyword.name in reasons:
            raise refusal(f"`{item.keyword.name}` has two reasons", "join them in one", span=item.keyword.span)
        reasons[item.keyword.name] = WORDS.read(scope, item.value).strip()
    return tuple(reasons.items())


_SHARES = several(number(0, 1, open_=True))
SETTINGS: dict[str, dict[str, Kind]] = {
    "study": {"seed": number(0, 2**32, whole=True), "deviations": Kind("reasons, by name", _reasons)}
    | dict.fromkeys(PROSE_KEYS, WORDS),
    "report": {
        "thresholds": _SHARES,
        "specificity": _SHARES,
        "top": number(1, whole=True),
        "calibration_bins": number(2, 100, whole=True),
        "expected_r2": number(0, 1, open_=True),
        "table_one": several(Kind("a feature", _characteristic)),
        "table_one_by": Kind("a flag, text or a flag outcome", _grouping),
        "disclosure": choice("opensafely", "cms", "none"),
    },
}


def settings_of(scope: Scope, block: str) -> dict[str, Any]:
    kinds = SETTINGS[block]

    def read(binding: syntax.Binding) -> tuple[str, Any]:
        key = binding.name.name
        if key not in kinds:
            hints = did_you_mean(key, kinds), f"its settings are {', '.join(kinds)}"
            raise refusal(f"`{block}` has no setting `{key}`", *hints, span=binding.name.span)
        return key, kinds[key].read(scope, binding.value)

    return dict(each(scope.names.program.settings[block].values(), read))


def report_of(settings: dict[str, Any], described: Iterable[Named[Value]]) -> ReportSettings:
    """Unless the study chooses, Table 1 has the first of the `described` values."""
    distinct: dict[Value, Named[Value]] = {}
    for named in described:
        if not (named.node.type.is_calendar or named.node.families or isinstance(named.node, Constant)):
            distinct.setdefault(named.node, named)
    ordered = {key: tuple(sorted(set(settings[key]))) for key in ("thresholds", "specificity") if key in settings}
    return ReportSettings.model_validate(
        {"table_one": tuple(distinct.values())[:MOST_IN_TABLE_ONE], "table_one_is_chosen": "table_one" in settings}
        | settings
        | ordered
    )
