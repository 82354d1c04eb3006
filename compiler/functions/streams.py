"""From a patient's events to one value."""

from typing import Annotated

from ..meanings import Event, Series, Streamed, mismatch
from ..operators import arithmetic
from ..plan import Reduce, Type, Value
from .kinds import AnySeries, AnyStream, choice, instance
from .table import Site, function

IN_ITS_WINDOW = "when its window has ended"
Picked = Annotated[Streamed | Series, instance("a stream of events", Streamed, Series)]
Ties = Annotated[str, choice("order", "mean")]
_AMOUNTS = (Type.NUMBER, Type.FLAG, Type.DURATION)


@function("there is a {stream.one}", known=IN_ITS_WINDOW)
def any_(site: Site, stream: AnyStream) -> Value:
    """Whether there is an event."""
    return Reduce(type=Type.FLAG, function="any", stream=stream.node)


@function("the number of {stream}", known=IN_ITS_WINDOW)
def count(site: Site, stream: AnyStream) -> Value:
    """The number of events."""
    return Reduce(type=Type.NUMBER, function="count", stream=stream.node)


@function("the {stream.column} of the earliest {stream.one}", known="when it happens, or when its window has ended")
def first(site: Site, stream: Picked, *, ties: Ties = "order") -> Event | Value:
    """The earliest event: `first(stream)$column` is its column, even if that is missing there. Events at one time are
    ordered by `code`, then `value`, then the column; `ties = "mean"` averages them."""
    return _picked(site, "first", stream, ties)


@function("the {stream.column} of the latest {stream.one}", known=IN_ITS_WINDOW)
def last(site: Site, stream: Picked, *, ties: Ties = "order") -> Event | Value:
    """The latest event, as `first` is the earliest."""
    return _picked(site, "last", stream, ties)


@function(known=IN_ITS_WINDOW)
def since(site: Site, stream: AnyStream) -> Value:
    """The duration from the latest event to the index; missing with no event."""
    latest = Event("last", stream).read(stream.columns["time"], site.span)
    return arithmetic("-", site.scope.names.meaning("index", site.span), latest, site.span)


def _picked(site: Site, name: str, source: Streamed | Series, ties: str) -> Event | Value:
    if isinstance(source, Series):
        return Event(name, source.stream, ties == "mean").read(source.value, site.span)
    return Event(name, source, ties == "mean")


def _summary(name: str, english: str, manual: str, accepts: tuple[Type, ...], gives: Type | None = None) -> None:
    def build(site: Site, series: AnySeries) -> Value:
        kind = series.value.type
        if kind not in accepts:
            raise mismatch(f"a column that has a `{name}`", series.value, site.span, f"it takes: {', '.join(accepts)}")
        result = gives or (Type.NUMBER if kind is Type.FLAG else kind)
        return Reduce(type=result, function=name, stream=series.stream.node, value=series.value)

    function(english, name=name, manual=f"{manual} Missing values are skipped.", known=IN_ITS_WINDOW)(build)


_ORDERED = (*_AMOUNTS, Type.DATE, Type.DATETIME)
_summary("sum", "the total {series.column} of the {series}", "The total; 0 with no values.", _AMOUNTS)
_summary("mean", "the mean {series.column} of the {series}", "The mean; missing with no values.", _AMOUNTS)
_summary("median", "the median {series.column} of the {series}", "The median; missing with no values.", _AMOUNTS)
_summary(
    "sd",
    "the standard deviation of the {series.column} of the {series}",
    "With divisor n - 1; missing below two values.",
    _AMOUNTS,
)
_summary("min", "the lowest {series.column} among the {series}", "The least; missing with no values.", _ORDERED)
_summary("max", "the highest {series.column} among the {series}", "The greatest; missing with no values.", _ORDERED)
_summary(
    "n_distinct",
    "the number of different values of the {series.column} among the {series}",
    "How many different values.",
    tuple(Type),
    Type.NUMBER,
)
