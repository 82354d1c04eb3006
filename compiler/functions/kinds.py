"""What arguments can be."""

import math
from typing import TYPE_CHECKING, Annotated, Any

from ...dsl import syntax
from ...dsl.diagnostics import did_you_mean, refusal
from ..faults import each
from ..meanings import Items, Modelled, Series, Streamed, mismatch, shortened
from ..nodes import amount
from ..plan import Constant, Type, Value
from .table import Kind

if TYPE_CHECKING:
    from ..scope import Scope


def instance(description: str, *classes: type, hint: str = "", of_row: bool = True) -> Kind:
    """`of_row`: the columns of an enclosing `[...]` are out of sight."""

    def read(scope: "Scope", expression: syntax.Expression) -> Any:
        meaning = (scope.inside(None) if of_row else scope).meaning(expression)
        if not isinstance(meaning, classes):
            raise mismatch(description, meaning, expression.span, hint)
        return meaning

    return Kind(description, read)


def value_of(description: str, *types: Type) -> Kind:
    def read(scope: "Scope", expression: syntax.Expression) -> Value:
        value = scope.operand(expression).value()
        if types and value.type not in types:
            unitless = value.type is Type.DURATION and Type.NUMBER in types
            hint = f"divide it by a unit: {shortened(expression.span)} / 1d" if unitless else ""
            raise mismatch(description, value, expression.span, hint)
        return value

    return Kind(description, read)


def fixed(description: str, *types: Type, hint: str = "") -> Kind:
    """A `Constant`: something that does not depend on the data."""

    def read(scope: "Scope", expression: syntax.Expression) -> Constant:
        meaning = scope.meaning(expression)
        if not (isinstance(meaning, Value) and meaning.type in types):
            raise mismatch(description, meaning, expression.span, hint)
        if not isinstance(meaning, Constant):
            raise refusal(f"expected {description}", "write it out", span=expression.span, cause="this depends on data")
        return meaning

    return Kind(description, read)


def plain(description: str, *types: Type, hint: str = "") -> Kind:
    """A constant, as Python's own flag, number or text."""
    kind = fixed(description, *types, hint=hint)

    def read(scope: "Scope", expression: syntax.Expression) -> Any:
        if isinstance(expression, syntax.Text) and Type.TEXT in types:  # a list of codes may have thousands
            return expression.value
        return kind.read(scope, expression).value

    return Kind(description, read)


def number(low: float = -math.inf, high: float = math.inf, *, whole: bool = False, open_: bool = False) -> Kind:
    """A number between two limits, which are excluded if `open_`."""
    description = "a whole number" if whole else "a number"
    if high < math.inf:
        description += f" {'between' if open_ else 'from'} {low:,} {'and' if open_ else 'to'} {high:,}"
    elif low > -math.inf:
        description += f" above {low:,}" if open_ else f" of at least {low:,}"
    kind = plain(description, Type.NUMBER)

    def read(scope: "Scope", expression: syntax.Expression) -> float:
        size: float = kind.read(scope, expression)
        if not low <= size <= high or (open_ and size in (low, high)) or (whole and not size.is_integer()):
            raise refusal(f"expected {description}", span=expression.span, cause=f"this is {size:g}")
        return int(size) if whole else size

    return Kind(description, read)


def choice(*words: str) -> Kind:
    description = " or ".join(f'"{word}"' for word in words)

    def read(scope: "Scope", expression: syntax.Expression) -> str:
        if isinstance(expression, syntax.Name) and expression.name in words and not scope.names.has(expression.name):
            raise refusal(f"expected {description}", f'put it in quotes: "{expression.name}"', span=expression.span)
        word: str = plain(description, Type.TEXT).read(scope, expression)
        if word not in words:
            raise refusal(f"expected {description}", did_you_mean(word, words), span=expression.span)
        return word

    return Kind(description, read)


def several(kind: Kind) -> Kind:
    """One or a list, read as a tuple."""

    def read(scope: "Scope", expression: syntax.Expression) -> tuple[Any, ...]:
        return tuple(each(items_of(scope, expression), lambda item: kind.read(scope, item)))

    return Kind(f"{kind.description}, or a list of them", read)


def items_of(scope: "Scope", expression: syntax.Expression) -> list[syntax.Expression]:
    """The items of a list, written out or named; anything else is a list of one."""
    meaning = scope.meaning(expression) if isinstance(expression, syntax.List | syntax.Name) else None
    if not isinstance(meaning, Items):
        return [expression]
    if keyword := next((item.keyword for item in meaning.items if item.keyword), None):
        raise refusal("the items of this list take no names", f"remove `{keyword.name} =`", span=keyword.span)
    return [item.value for item in meaning.items]


def length(*, may_be_zero: bool = False) -> Kind:
    kind = fixed("a duration", Type.DURATION, hint="give it a unit, as in 30d, 6mo or 5y")

    def read(scope: "Scope", expression: syntax.Expression) -> Constant:
        duration: Constant = kind.read(scope, expression)
        seconds = amount(duration) or 0
        if seconds < 0 or (seconds == 0 and not may_be_zero):
            raise refusal(
                f"this duration must be {'zero or more' if may_be_zero else 'positive'}", span=expression.span
            )
        return duration

    return Kind(kind.description, read)


FLAG = value_of("a flag", Type.FLAG)
WORDS = plain("text", Type.TEXT, hint='put it in "quotes"')
SWITCH = plain("true or false", Type.FLAG)
MODEL = instance("a model", Modelled)
_OF_A_SERIES = "write stream[...]$column; a summary is of one patient's events, and scale(x) centres a model's term"
SYNTAX = Kind("an expression", lambda _, expression: expression)

AnyValue = Annotated[Value, value_of("a value")]
Flag = Annotated[Value, FLAG]
Number = Annotated[Value, value_of("a number", Type.NUMBER, Type.FLAG)]
Text = Annotated[Value, value_of("text", Type.TEXT)]
Time = Annotated[Value, value_of("a time", Type.DATE, Type.DATETIME, Type.DURATION)]
CalendarTime = Annotated[Value, value_of("a date or a datetime", Type.DATE, Type.DATETIME)]
Words = Annotated[str, WORDS]
WordList = Annotated[tuple[str, ...], several(WORDS)]
Switch = Annotated[bool, SWITCH]
Count = Annotated[int, number(1, whole=True)]
Numbers = Annotated[tuple[float, ...], several(number())]
Length = Annotated[Constant, length()]
Delay = Annotated[Constant, length(may_be_zero=True)]
AnyStream = Annotated[Streamed, instance("a stream of events", Streamed, hint="name a table of events, without `$`")]
AnySeries = Annotated[Series, instance("a column of a stream", Series, hint=_OF_A_SERIES)]
AnyModel = Annotated[Modelled, MODEL]
Syntax = Annotated[syntax.Expression, SYNTAX]
