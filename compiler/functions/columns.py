"""Declaring columns and their types."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from ...dsl import syntax
from ...dsl.diagnostics import did_you_mean, refusal
from .. import habits
from ..faults import each
from ..meanings import Declared
from ..nodes import amount
from ..plan import (
    Column,
    Constant,
    Type,
    spell,
)
from .kinds import WORDS, Length, Words, choice, fixed, several
from .table import Site, apply, function

if TYPE_CHECKING:
    from ..scope import Scope

Sentinels = Annotated[tuple[Constant, ...], several(fixed("text or a number", Type.TEXT, Type.NUMBER))]
Known = Annotated[Literal["time", "end"], choice("time", "end")]
Marks = Annotated[str, choice("1,234.5", "1.234,5")]
_TYPES = [kind.value for kind in Type]


def _declared(kind: Type, column: str | None, na: tuple[Constant, ...], known: str | None, **more: Any) -> Declared:
    sentinels = {spell(each.value) if isinstance(each.value, float) else str(each.value).strip() for each in na}
    return Declared(column, {"type": kind, "na": tuple(sorted(sentinels)), "known": known, **more})


def _plain_type(kind: Type, manual: str) -> None:
    def build(site: Site, column: Words | None = None, *, na: Sentinels = (), known: Known | None = None) -> Declared:
        return _declared(kind, column, na, known)

    function(name=kind.value, manual=manual)(build)


def _calendar_type(kind: Type, manual: str) -> None:
    def build(
        site: Site,
        column: Words | None = None,
        *,
        format: Words | None = None,
        na: Sentinels = (),
        known: Known | None = None,
    ) -> Declared:
        if format is not None and not re.search("%[YyFDs]", format):
            raise site.refusal(f'"{format}" is not a format of dates', 'write it as R does: "%d/%m/%Y" or "%m/%d/%Y"')
        return _declared(kind, column, na, known, format=format)

    function(name=kind.value, manual=manual)(build)


_plain_type(Type.TEXT, "A column of text. `na` lists the site's own spellings of a missing value.")
_plain_type(Type.FLAG, "A column of true and false, in any of their usual spellings.")
_calendar_type(Type.DATE, 'A column of days; any time of day is dropped. Give `format = "%d/%m/%Y"` where ambiguous.')
_calendar_type(Type.DATETIME, "A column of times. One with an offset becomes UTC.")


@function(name="number")
def number_(
    site: Site,
    column: Words | None = None,
    *,
    format: Marks | None = None,
    text: Annotated[str, choice("stop", "missing")] = "stop",
    na: Sentinels = (),
    known: Known | None = None,
) -> Declared:
    """A column of numbers. `format` tells the decimal mark where a value such as 1,234 leaves it open. For a column
    that also holds words, `text = "missing"` reads those as missing, and so also results such as `<0.5`."""
    return _declared(Type.NUMBER, column, na, known, format=format, text_is_missing=text == "missing")


@function()
def duration(
    site: Site,
    column: Words | None = None,
    *,
    unit: Length,
    format: Marks | None = None,
    na: Sentinels = (),
    known: Known | None = None,
) -> Declared:
    """A column of lengths, or of times counted from each patient's own origin, in the given unit."""
    return _declared(Type.DURATION, column, na, known, unit=amount(unit), format=format)


def columns_of(
    scope: "Scope", written: dict[str, syntax.Expression], roles: dict[str, tuple[Type, ...]]
) -> dict[str, Column]:
    columns = each(written.items(), lambda item: _column(scope, *item, roles.get(item[0], ())))
    return dict(zip(written, columns, strict=True))


def _column(scope: "Scope", name: str, expression: syntax.Expression, allowed: tuple[Type, ...]) -> Column:
    word = expression.function if isinstance(expression, syntax.Call) else expression
    is_type = isinstance(word, syntax.Name) and not (word is expression and scope.names.has(word.name))
    if is_type and (meant := habits.for_type(word.span.text)):
        hint = f'write {name} = {meant}, or {name} = {meant}("the column")'
        raise refusal(f"`{word.span.text}` is not a type here", hint, span=word.span)
    if isinstance(expression, syntax.Name) and expression.name in _TYPES:
        expression = syntax.Call(expression.span, expression, ())
    if isinstance(expression, syntax.Call):
        declared = apply(scope, expression)
    elif allowed:
        declared = Declared(WORDS.read(scope, expression), {"type": allowed[0]})
    else:
        declared = None
    if not isinstance(declared, Declared):
        header = expression.span.text if isinstance(expression, syntax.Text) else '"the column"'
        near = did_you_mean(habits.for_type(header.strip('"')) or expression.span.text, _TYPES)
        hints = near, f"write {name} = number({header}), or {name} = text"
        cause = f"the types are {', '.join(_TYPES)}"
        raise refusal(f"the column `{name}` needs a type", *hints, span=expression.span, cause=cause)
    if allowed and declared.fields["type"] not in allowed:
        raise refusal(f"`{name}` cannot be of this type", f"it is {' or '.join(allowed)}", span=expression.span)
    verbatim = bool(allowed) and name in ("id", "code")
    return Column(header=(declared.header or name).strip().lower(), verbatim=verbatim, **declared.fields)
