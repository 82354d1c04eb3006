"""Families: one feature for each value of a column."""

from typing import TYPE_CHECKING, Annotated

from ...dsl import syntax
from ..faults import each
from ..meanings import RolledUp, Streamed, mismatch
from ..nodes import compared, constant
from ..plan import (
    Ancestors,
    Concepts,
    Constant,
    Factor,
    Matches,
    Node,
    Reduce,
    Type,
    Value,
    rewritten,
)
from ..windows import filtered
from .kinds import AnyValue, Text, fixed
from .table import Site, function
from .values import level_of

if TYPE_CHECKING:
    from ..scope import Scope


def keys_of(scope: "Scope", stream: Streamed, by: syntax.Expression | None) -> tuple[Value, ...]:
    """The columns after `by =`, as text."""

    def key(expression: syntax.Expression) -> Value:
        meaning = scope.inside(stream).meaning(expression)
        if isinstance(meaning, RolledUp):
            return meaning.node
        if not isinstance(meaning, Value) or not meaning.per_event or meaning.type.is_time:
            hint = f"this stream's columns are {', '.join(stream.columns)}, written without quotes"
            raise mismatch("a column of text, numbers or flags", meaning, expression.span, hint)
        return meaning if meaning.type is Type.TEXT else Factor(type=Type.TEXT, value=meaning)

    written = [item.value for item in by.items] if isinstance(by, syntax.List) else [by] if by else []
    return tuple(each(written, key))


@function("{code} or ancestor of that concept")
def ancestors(site: Site, code: Text) -> RolledUp:
    """After `by =`: counts each OMOP concept towards itself and all its ancestors in `concept_ancestor`."""
    return RolledUp(Ancestors(type=Type.TEXT, value=code))


@function()
def member(
    site: Site, family: AnyValue, *values: Annotated[Constant, fixed("a value", Type.TEXT, Type.NUMBER, Type.FLAG)]
) -> Value:
    """One member of a family: `member(tests, "Na")`, with a value for each column after its `by =`."""
    if not family.families:
        raise mismatch("a family", family, site.span, "make one with by =, as in count(labs[...], by = code)")
    if len(values) != len(family.families[0].by):
        raise site.refusal("give one value for each column that the family is `by`")

    def narrowed(node: Node) -> Node:
        if not (isinstance(node, Reduce) and node.by):
            return node
        tests = [
            _is(key, level_of(value, key.value if isinstance(key, Factor) else key))
            for key, value in zip(node.by, values, strict=True)
        ]
        return node.replace(stream=filtered(node.stream, tests, None, site.span), by=(), min_patients=None)

    return rewritten(family, narrowed)


def _is(key: Value, level: str) -> Value:
    if isinstance(key, Ancestors):
        return Matches(type=Type.FLAG, value=key.value, codes=Concepts(ancestors=(level,)))
    return compared("==", key, constant(level))
