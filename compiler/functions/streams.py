"""From a patient's events to one value."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from ...dsl import syntax
from ...dsl.diagnostics import Span
from ..meanings import Event, Series, Streamed, mismatch
from ..operators import arithmetic
from ..plan import Reduce, Type, Value
from .families import keys_of
from .kinds import SYNTAX, AnySeries, AnyStream, choice, instance, number
from .table import Parameter, Site, function

IN_ITS_WINDOW = "when its window has ended"
Picked = Annotated[Streamed | Series, instance("a stream of events", Streamed, Series)]
Ties = Annotated[str, choice("order", "mean")]
_BY = (
    Parameter("by", replace(SYNTAX, description="a column, or a list of them"), None),
    Parameter("min_patients", number(1, whole=True), None),
)
_AMOUNTS = (Type.NUMBER, Type.FLAG, Type.DURATION)


@dataclass(frozen=True)
class Reducer:
    """What the rest of the product may assume of a function from events to one value. The defaults assume nothing."""

    accepts: tuple[Type, ...] = ()  # the types of column that it summarises; none if it takes events
    gives: Type | None = None  # if not the column's type
    zero_if_empty: bool = False  # it is never missing: with no values it is 0
    counts: bool = False  # it is whole, and never negative
    like_its_values: bool = False  # a threshold on it says where the column's values lie, which dummy data follow
    convention: str = ""  # a sentence for the Methods of a study that uses it


REDUCERS = {
    "count": Reducer(zero_if_empty=True, counts=True),
    "any": Reducer(zero_if_empty=True, counts=True),
    "first": Reducer(like_its_values=True),
    "last": Reducer(like_its_values=True),
}


@function("there is a {stream.one}", known=IN_ITS_WINDOW, options=_BY)
def any_(site: Site, stream: AnyStream, **family: Any) -> Value:
    """Whether there is an event."""
    return Reduce(type=Type.FLAG, function="any", stream=stream.node, **_family(site, stream, **family))


@function("the number of {stream}", known=IN_ITS_WINDOW, options=_BY)
def count(site: Site, stream: AnyStream, **family: Any) -> Value:
    """The number of events."""
    return Reduce(type=Type.NUMBER, function="count", stream=stream.node, **_family(site, stream, **family))


@function(
    "the {stream.column} of the earliest {stream.one}",
    known="when it happens, or when its window has ended",
    options=_BY,
)
def first(site: Site, stream: Picked, *, ties: Ties = "order", **family: Any) -> Event | Value:
    """The earliest event: `first(stream)$column` is its column, even if that is missing there. Events at one time are
    ordered by `code`, then `value`, then the column; `ties = "mean"` averages them."""
    return _picked(site, "first", stream, ties, family)


@function("the {stream.column} of the latest {stream.one}", known=IN_ITS_WINDOW, options=_BY)
def last(site: Site, stream: Picked, *, ties: Ties = "order", **family: Any) -> Event | Value:
    """The latest event, as `first` is the earliest."""
    return _picked(site, "last", stream, ties, family)


@function(known=IN_ITS_WINDOW, options=_BY)
def since(site: Site, stream: AnyStream, **family: Any) -> Value:
    """The duration from the latest event to the index; missing with no event."""
    latest = Event("last", stream, _family(site, stream, **family)).read(stream.columns["time"], site.span)
    return arithmetic("-", site.scope.names.meaning("index", site.span), latest, site.span)


def summary_type(name: str, column: Value, span: Span) -> Type:
    accepts, gives = REDUCERS[name].accepts, REDUCERS[name].gives
    if column.type not in accepts:
        raise mismatch(f"a column that has a `{name}`", column, span, f"it takes: {', '.join(accepts)}")
    return gives or (Type.NUMBER if column.type is Type.FLAG else column.type)


def _family(site: Site, stream: Streamed, by: syntax.Expression | None, min_patients: int | None) -> dict[str, Any]:
    if min_patients and not by:
        raise site.refusal("`min_patients` chooses among a family's members", "add by = code, or remove it")
    return {"by": keys_of(site.scope, stream, by), "min_patients": min_patients}


def _picked(site: Site, name: str, source: Streamed | Series, ties: str, family: dict[str, Any]) -> Event | Value:
    stream = source.stream if isinstance(source, Series) else source
    event = Event(name, stream, {"average_ties": ties == "mean", **_family(site, stream, **family)})
    return event.read(source.value, site.span) if isinstance(source, Series) else event


def _summary(name: str, english: str, manual: str, reducer: Reducer) -> None:
    def build(site: Site, series: AnySeries, **family: Any) -> Value:
        kind, options = summary_type(name, series.value, site.span), _family(site, series.stream, **family)
        return Reduce(type=kind, function=name, stream=series.stream.node, value=series.value, **options)

    REDUCERS[name] = reducer
    manual = f"{manual} Missing values are skipped."
    function(english, name=name, manual=manual, known=IN_ITS_WINDOW, options=_BY)(build)


_CENTRE = Reducer(_AMOUNTS, like_its_values=True)
_EXTREME = Reducer((*_AMOUNTS, Type.DATE, Type.DATETIME), like_its_values=True)
_summary(
    "sum",
    "the total {series.column} of the {series}",
    "The total; 0 with no values.",
    Reducer(_AMOUNTS, zero_if_empty=True, like_its_values=True),
)
_summary("mean", "the mean {series.column} of the {series}", "The mean; missing with no values.", _CENTRE)
_summary("median", "the median {series.column} of the {series}", "The median; missing with no values.", _CENTRE)
_summary(
    "sd",
    "the standard deviation of the {series.column} of the {series}",
    "With divisor n - 1; missing below two values.",
    Reducer(_AMOUNTS),
)
_summary("min", "the lowest {series.column} among the {series}", "The least; missing with no values.", _EXTREME)
_summary("max", "the highest {series.column} among the {series}", "The greatest; missing with no values.", _EXTREME)
_summary(
    "n_distinct",
    "the number of different values of the {series.column} among the {series}",
    "How many different values.",
    Reducer(tuple(Type), Type.NUMBER, zero_if_empty=True, counts=True),
)
_summary(
    "slope",
    "the yearly trend in the {series.column} of the {series}",
    "The least-squares change per year; missing below two different times.",
    Reducer(
        (Type.NUMBER, Type.FLAG),
        Type.NUMBER,
        convention="A yearly trend is the slope of a least-squares line, and needs values at two different times.",
    ),
)
