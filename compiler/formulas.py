"""R's formula algebra: from `a * b + c` to terms."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..dsl import syntax
from ..dsl.diagnostics import Span, refusal
from .faults import UnboundName, each
from .meanings import Meaning, WrittenTerm, as_written, mismatch, shortened
from .nodes import amount
from .plan import Constant, Given, Named, Outcome, Type, Value, Variable
from .plan.lazy import shared

if TYPE_CHECKING:
    from .scope import Scope

MOST_TERMS = 100_000
Terms = dict[frozenset[Variable], None]  # in order, each once


def outcome_of(scope: "Scope", expression: syntax.Expression) -> Named[Outcome]:
    meaning = scope.meaning(expression)
    if not (outcome := as_outcome(meaning)):
        hint = "write a flag, occurs(events, within = 1y), time_to(events) or Surv(time, event)"
        raise mismatch("an outcome", meaning, expression.span, hint)
    return Named[Outcome](name=as_written(expression.span), node=outcome)


def as_outcome(meaning: Meaning) -> Outcome | None:
    if isinstance(meaning, Value) and meaning.type is Type.FLAG and not meaning.families:
        return Given(flag=meaning)
    return meaning if isinstance(meaning, Outcome) else None


def terms_of(
    scope: "Scope", expression: syntax.Expression, outcome: Outcome, dot: tuple[WrittenTerm, ...] | None
) -> tuple[WrittenTerm, ...]:
    """Terms in R's order: by degree, with the variables of each as they first appear. `dot` is an updated model's."""
    expansion = _Expansion(scope, outcome, dot, {})
    terms = sorted(expansion.terms(expression), key=len)
    position = {variable: n for n, variable in enumerate(expansion.written)}
    return tuple(tuple(expansion.written[v] for v in sorted(term, key=position.__getitem__)) for term in terms)


@dataclass
class _Expansion:
    scope: "Scope"
    outcome: Outcome
    dot: tuple[WrittenTerm, ...] | None
    written: dict[Variable, Named[Variable]]
    within: tuple[syntax.Formula, ...] = ()

    def terms(self, expression: syntax.Expression) -> Terms:
        with self.scope.names.program.effort.reading(expression.span):
            return self._terms(expression)

    def _terms(self, expression: syntax.Expression) -> Terms:
        match expression:
            case syntax.Binary():
                first, steps = expression.chain()
                operands = [first, *(step.right for step in steps if step.operator != "^")]
                parts = iter(each(operands, self.terms))
                terms = next(parts)
                for step in steps:
                    terms = self._raised(terms, step) if step.operator == "^" else _combined(terms, step, next(parts))
                return terms
            case syntax.Dot():
                terms = self.dot if self.dot is not None else self._features(expression.span)
                return {frozenset(map(self._noted, term)): None for term in terms}
            case syntax.Comparison() if _swallows_terms(expression):
                hint = "put the comparison in brackets, as in a + I(b > 30); to compare a sum, write I(a + b > 30)"
                raise refusal("this compares the whole sum, and so is one term", hint, span=expression.span)
            case syntax.Number(value=1):
                return {}
            case syntax.Number() | syntax.Unary(operator="-"):
                hint = "a model keeps its intercept; for arithmetic, put it inside I(...), as in I(2 * x)"
                raise refusal("this is not a term", hint, span=expression.span)
        meaning = self.scope.meaning(expression)
        if isinstance(meaning, syntax.Formula):
            return self._named(meaning, expression)
        return {frozenset([self._noted(_variable(meaning, expression))]): None}

    def _noted(self, variable: Named[Variable]) -> Variable:
        return self.written.setdefault(variable.node, variable).node

    def _named(self, formula: syntax.Formula, expression: syntax.Expression) -> Terms:
        if formula.left is not None:
            raise refusal("this formula already has an outcome", "name terms alone: ~ a + b", span=expression.span)
        if formula in self.within:
            raise refusal("these terms are defined in terms of themselves", "break the circle", span=expression.span)
        return _Expansion(self.scope, self.outcome, self.dot, self.written, (*self.within, formula)).terms(
            formula.right
        )

    def _features(self, span: Span) -> list[WrittenTerm]:
        names, terms = self.scope.names, []
        if not names.program.in_block("features"):
            hint = "name the terms, or define them in `features`: unlike R's, `.` takes in no column of a table"
            raise refusal("`.` stands for the study's features, and it has none", hint, span=span)
        for definition in names.program.in_block("features"):
            try:
                meaning = names.defined(definition)
            except UnboundName:
                continue  # a window, or a fault that is reported where it stands
            varies = isinstance(meaning, Value) and not isinstance(meaning, Constant)
            if varies and not meaning.type.is_time and as_outcome(meaning) != self.outcome:
                terms.append((Named[Variable](name=definition.name, node=_plain_variable(meaning)),))
        return terms

    def _raised(self, terms: Terms, step: syntax.Binary) -> Terms:
        degree = amount(self.scope.operand(step.right).value())
        if len(terms) < 2 or degree is None or degree < 1 or not degree.is_integer():
            hint = f"for a power, write I({shortened(step.span)})"
            raise refusal("in a formula, `(a + b)^2` means all interactions of two terms", hint, span=step.span)
        raised = terms
        for _ in range(min(int(degree), len(terms)) - 1):
            raised = raised | _crossed(raised, step, terms)
        return raised


def _swallows_terms(comparison: syntax.Comparison) -> bool:
    """As in `a + b > 30`, with no brackets around either the sum or the whole."""
    sums = (side for side in comparison.operands if isinstance(side, syntax.Binary) and side.operator == "+")
    is_bare = comparison.span.start == comparison.operands[0].span.start
    return is_bare and any(side.span.start == side.left.span.start for side in sums)


def _combined(left: Terms, step: syntax.Binary, right: Terms) -> Terms:
    arithmetic = f"for arithmetic or logic, write I({shortened(step.span)})"
    match step.operator:
        case "+":
            left.update(right)
            return left
        case "-":
            if not left.keys() & right.keys():
                hint = arithmetic if right else f"a model keeps its intercept; {arithmetic}"
                raise refusal("`-` removes a term, and this one is not there", hint, span=step.right.span)
            return {term: None for term in left if term not in right}
        case ":" | "*" if left and right:
            crossed = _crossed(left, step, right)
            return crossed if step.operator == ":" else left | right | crossed
        case "|" if not left:
            hint = "add the group as a term, or as strata(group) in a Cox model"
            raise refusal("there are no random effects", hint, span=step.span)
    raise refusal(f"`{step.operator}` does not join these terms", arithmetic, span=step.span)


def _crossed(left: Terms, step: syntax.Binary, right: Terms) -> Terms:
    if len(left) * len(right) > MOST_TERMS:
        raise refusal(f"this makes more than {MOST_TERMS:,} terms", "cross fewer of them", span=step.span)
    return {first | second: None for first in left for second in right}


def _variable(meaning: Meaning, expression: syntax.Expression) -> Named[Variable]:
    name = as_written(expression.span)
    if isinstance(expression, syntax.Call) and expression.function.name in ("factor", "rcs"):
        inner = as_written(expression.arguments[0].value.span)
        name = inner if expression.function.name == "factor" else f"rcs({inner})"
    if isinstance(meaning, Variable):
        return Named[Variable](name=name, node=meaning)
    if not isinstance(meaning, Value):
        raise mismatch("a term", meaning, expression.span)
    if isinstance(meaning, Constant):
        hint = "write a name without quotes" if meaning.type is Type.TEXT else "remove it"
        raise refusal("a term must vary between patients", hint, span=expression.span, cause="this is a constant")
    if meaning.type.is_time:
        duration = meaning.type is Type.DURATION
        hint = f"divide it by a unit: I({name} / 1d)" if duration else f"use a part, as in year({name})"
        raise mismatch("a flag, a number or text as a term", meaning, expression.span, hint)
    return Named[Variable](name=name, node=_plain_variable(meaning))


@shared
def _plain_variable(value: Value) -> Variable:
    return Variable(value=value)
