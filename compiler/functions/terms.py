"""Functions that belong in a formula."""

from typing import Annotated

from ..plan import Type, Value, Variable
from .kinds import AnyValue, Number, Numbers, number, value_of
from .options import GROUPS
from .table import Site, function

Continuous = Annotated[Value, value_of("a number", Type.NUMBER)]


@function("{x}", name="I")
def as_is(site: Site, x: AnyValue) -> Value:
    """Inside it, the operators of a formula have their arithmetic meaning: `I(a * b)`."""
    return x


@function("a restricted cubic spline of {x}")
def rcs(
    site: Site, x: Continuous, n: Annotated[int, number(3, 7, whole=True)] | None = None, *, knots: Numbers = ()
) -> Variable:
    """A restricted cubic spline, with `n` knots (4 unless given) at quantiles of the training rows, or at `knots`."""
    if knots and n is not None:
        raise site.refusal(
            "give either the number of knots or their places", "write rcs(x, 4) or rcs(x, knots = [...])"
        )
    if knots and (len(knots) < 3 or list(knots) != sorted(set(knots))):
        hint = "for a number of knots, write rcs(x, 4)" if len(knots) == 1 else "list them from lowest to highest"
        raise site.refusal("a spline needs at least three different knots, in rising order", hint)
    return Variable(value=x, basis="rcs", knots=knots or n or 4)


@function("{x}, standardised")
def scale(site: Site, x: Number) -> Variable:
    """Less its mean and divided by its standard deviation, both of the training rows."""
    return Variable(value=x, basis="scale")


@function("{x}, with its weight fixed at 1")
def offset(site: Site, x: Number) -> Variable:
    """A term whose weight is fixed at 1."""
    return Variable(value=x, basis="offset")


@function("a separate baseline hazard for each value of {x}")
def strata(site: Site, x: Annotated[Value, GROUPS]) -> Variable:
    """Gives a Cox model a separate baseline hazard for each value. Several cross."""
    return Variable(value=x, basis="strata")
