"""From the `data` and `cohort` blocks to who is studied."""

from ..dsl import syntax
from ..dsl.diagnostics import refusal
from .addresses import has_password, path_in
from .faults import each
from .functions.outcomes import same_day_rule
from .meanings import Meaning, Streamed, Tabled, as_written, mismatch
from .nodes import compared, is_missing, joined
from .operators import alike
from .plan import Cohort, Constant, Events, Index, LabelledRule, Rule, Synthetic, Table, Value
from .program import Definition, beside
from .scope import Scope


def root_of(scope: Scope) -> str | Synthetic | None:
    definition = scope.names.program.definitions.get("root")
    if definition is None:
        return None
    root = scope.names.meaning("root", definition.span)
    if isinstance(root, Constant) and isinstance(root.value, str):
        if has_password(root.value):
            raise refusal(  # with no span, whose line would show it
                "`root` holds a password, which would be recorded with the study",
                "remove it, and set PGPASSWORD or give the whole URL with --data",
            )
        path = path_in(root.value)
        return root.value if path is None else str(beside(definition.span, path).resolve())
    if not isinstance(root, Synthetic):
        raise mismatch("a folder in quotes, or synthetic(...)", root, definition.expression.span)
    return root


def written_root(scope: Scope) -> str:
    root = scope.names.program.definitions.get("root")
    if root is None:
        return ""
    return root.expression.value if isinstance(root.expression, syntax.Text) else as_written(root.expression.span)


def cohort_of(scope: Scope, meanings: dict[Definition, Meaning]) -> Cohort:
    names = scope.names
    rules = each(
        names.program.rules,
        lambda rule: LabelledRule(
            label=rule.label, rule=Rule(condition=scope.operand(rule.condition).condition(), include=rule.include)
        ),
    )
    population = _population(meanings)
    definition, clock = names.program.definitions.get("index"), names.clock()
    if definition is None or clock is None:
        if follow_up := names.program.definitions.get("follow_up"):
            raise refusal("`follow_up` needs an `index`", "say when it starts: index = ...", span=follow_up.span)
        return Cohort(population=population, rules=tuple(rules))
    index, span = Index(type=clock.type), definition.span
    death, follow_up = names.time("death", span), names.time("follow_up", span)
    alike([index, *filter(None, (death, follow_up))], span)
    automatic: dict[str, Value] = {}
    if death:
        later = ">=" if same_day_rule(scope, index, [death.type], span) == "after" else ">"
        automatic["Alive after the index"] = joined("or", [is_missing(death), compared(later, death, index)])
    if follow_up:
        automatic["Followed after the index"] = compared(">", follow_up, index)
    rules[:0] = [
        LabelledRule(label=label, rule=Rule(condition=condition, include=True), automatic=True)
        for label, condition in automatic.items()
    ]
    return Cohort(population=population, index=clock.definition, rules=tuple(rules), death=death, follow_up=follow_up)


def _population(meanings: dict[Definition, Meaning]) -> tuple[Table | Events, ...]:
    tables: dict[Table | Events, None] = {}
    for definition, meaning in meanings.items():
        if definition.name == "patients" and isinstance(meaning, Tabled):
            return (meaning.node,)
        if isinstance(meaning, Tabled | Streamed) and isinstance(meaning.node, Table | Events):
            tables[meaning.node] = None
    return tuple(tables)
