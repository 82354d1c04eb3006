"""Streams that are made of other streams, and indexes that repeat."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...dsl import syntax
from ...dsl.diagnostics import did_you_mean, refusal
from ..faults import each
from ..meanings import Moments, Streamed
from ..nodes import amount, call, compared, constant, is_missing, joined, negated, nothing
from ..operators import alike, arithmetic
from ..plan import (
    Distinct,
    Episodes,
    EventColumn,
    Every,
    Preceding,
    Reduce,
    Role,
    Shorthand,
    Summary,
    Type,
    Value,
    in_hash_order,
    walk,
)
from ..windows import filtered
from .kinds import FLAG, AnySeries, AnyStream, Delay, Length, Syntax, Time
from .streams import REDUCERS, summary_type
from .table import Site, function

if TYPE_CHECKING:
    from ..scope import Scope

WITH_ITS_EVENTS = "event by event, as its stream is"


@function("each {series}", name="each", known="if each time is known when it comes")
def each_(site: Site, series: AnySeries) -> Moments:
    """An index with one row for each different time in a series: `each(stays$end)`."""
    return series.moments(site.span)


@function("every {step} from {from} to {to}", known="if `from` is known when it comes, and `to` whenever it has passed")
def every(site: Site, step: Length, *, from_: Time, to: Time) -> Moments:
    """An index with a row at `from` and after each `step`, up to and including `to`."""
    alike([from_, to], site.span)
    arithmetic("+", from_, step, site.span)  # refuses a step that the times cannot take
    start, stop = amount(from_), amount(to)
    if start is not None and stop is not None and start > stop:
        raise site.refusal("`to` comes before `from`", "swap them")
    length = step if from_.type.is_calendar else step.replace(months=None)
    if from_.families or to.families:
        raise site.refusal("`every` needs one time for each end", 'choose one: member(family, "value")')
    return Moments(Every(type=from_.type, step=length, start=from_, stop=to))


@function(known=WITH_ITS_EVENTS)
def derive(site: Site, stream: AnyStream, /, **columns: Syntax) -> Streamed:
    """A stream with more columns, each of which may use those before it: `derive(labs, umol = value * 88.4)`."""
    for name, expression in columns.items():
        _check_is_new(name, stream, expression)
        value = site.scope.inside(stream).operand(expression).single()
        stream = replace(stream, columns=stream.columns | {name: value})
    return stream


@function(known=WITH_ITS_EVENTS)
def distinct(site: Site, stream: AnyStream) -> Streamed:
    """A stream without repeats across the columns that are known at `time`. It has only those."""
    columns = {name: value for name, value in stream.columns.items() if _is_known_at_time(value)}
    return Streamed(Distinct(stream=stream.node, keys=in_hash_order(columns.values())), columns)


@function(known="as it stood: under a window that ends by the index, an episode has only its events so far")
def episodes(site: Site, stream: AnyStream, /, *, gap: Delay, **summaries: Syntax) -> Streamed:
    """Merges events into episodes. An event joins the current one if it starts no more than `gap` after that episode's
    last time or end. The columns are `time` (onset), `end`, `n` and any summaries, as in `worst = max(severity)`."""
    node = Episodes(stream=stream.node, gap=amount(gap) or 0)
    columns: dict[str, Value] = {name: Role(type=kind, name=name) for name, kind in node.roles.items()}
    merged = Streamed(node, columns | {"n": Summary(type=Type.NUMBER, over=node, function="count")})
    return _summarised(site.scope.inside(stream), merged, node, summaries)


@function(known=WITH_ITS_EVENTS)
def preceding(
    site: Site, stream: AnyStream, /, *, within: Length | None = None, reset: Syntax | None = None, **summaries: Syntax
) -> Streamed:
    """A stream whose events also carry summaries, as in `low = min(value)`, of the strictly earlier events in
    [time - `within`, time). `reset = flag` forgets the latest earlier event that meets it, and all before."""
    if not summaries:
        raise site.refusal("`preceding` needs a summary", "add one, as in low = min(value) or n = count()")
    if within:
        arithmetic("-", stream.columns["time"], within, site.span)  # refuses a length that the times cannot take
    scope = site.scope.inside(stream)
    node = Preceding(stream=stream.node, within=within, reset=reset and scope.condition(reset))
    return _summarised(scope, replace(stream, node=node), node, summaries)


@function(known="at the index")
def ongoing(site: Site, stream: AnyStream) -> Streamed:
    """The events that have begun by the index, and whose `end` is missing or after it."""
    index, time, end = _interval(site, stream)
    # Only the next day is it sure that something dated on the day of a 14:00 index had begun.
    begun = compared("<" if time.type is Type.DATE and index.type is Type.DATETIME else "<=", time, index)
    return replace(stream, node=filtered(stream.node, [begun, is_missing(end)], site.scope.names.clock(), site.span))


@function("the end of the {stream.one} that is ongoing at {index}", known="only when it ends")
def period_end(site: Site, stream: AnyStream) -> Value:
    """When the ongoing event will end: the latest end, if there are several. Missing if there is none, or if one has
    no end."""
    index, time, end = _interval(site, stream)
    begun = filtered(stream.node, [compared("<=", time, index)], None, site.span).replace(seen_at=None)
    latest = Reduce(type=end.type, function="max", stream=begun, value=end)
    endless = Reduce(type=Type.FLAG, function="any", stream=filtered(begun, [is_missing(end)], None, site.span))
    is_ahead = joined("and", [compared(">", latest, index), negated(endless)])
    value = call("if_else", end.type, is_ahead, latest, nothing(end.type))
    arguments = {"stream": stream.node, "index": index}
    return Shorthand(type=end.type, function="period_end", arguments=arguments, value=value)


def _interval(site: Site, stream: Streamed) -> tuple[Value, Value, Value]:
    if "end" not in stream.columns:
        raise site.refusal("these events have no `end`", 'declare it: events(..., end = "the column")')
    index = site.scope.names.meaning("index", site.span)
    alike([index, stream.columns["time"]], site.span)
    return index, stream.columns["time"], stream.columns["end"]


def _summarised(
    scope: "Scope", stream: Streamed, over: Episodes | Preceding, written: dict[str, syntax.Expression]
) -> Streamed:
    def read(name: str) -> Value:
        expression = written[name]
        _check_is_new(name, stream, expression)
        if not (isinstance(expression, syntax.Call) and expression.function.name in REDUCERS):
            near = did_you_mean(name, ["gap"] if isinstance(over, Episodes) else ["within", "reset"])
            hint = f"write {name} = max(column), or use {', '.join(REDUCERS)}"
            raise refusal("expected a summary of a column", near, hint, span=expression.span)
        return _summary(scope, over, expression)

    return replace(stream, columns=stream.columns | dict(zip(written, each(written, read), strict=True)))


def _summary(scope: "Scope", over: Episodes | Preceding, written: syntax.Call) -> Value:
    name, arguments = written.function.name, written.arguments
    if name == "count" and not arguments:
        return Summary(type=Type.NUMBER, over=over, function="count")
    if name == "count" or len(arguments) != 1 or arguments[0].keyword:
        hint = "write count(), or sum(flag) to count some of them" if name == "count" else f"write {name}(column)"
        raise refusal(f"`{name}` takes {'no' if name == 'count' else 'one'} column here", hint, span=written.span)
    if name == "any":
        total = Summary(type=Type.NUMBER, over=over, function="sum", value=FLAG.read(scope, arguments[0].value))
        return compared(">", total, constant(0.0))
    value = scope.operand(arguments[0].value).single()
    kind = value.type if name in ("first", "last") else summary_type(name, value, written.span)
    return Summary(type=kind, over=over, function=name, value=value)


def _check_is_new(name: str, stream: Streamed, expression: syntax.Expression) -> None:
    if name in stream.columns or name in ("end", "system", "known", "code", "value"):
        raise refusal(f"`{name}` is a stream's own column", "choose another name", span=expression.span)


def _is_known_at_time(column: Value) -> bool:
    return not any(
        (isinstance(part, Role) and part.name in ("end", "known"))
        or (isinstance(part, EventColumn) and part.column.known != "time")
        or (isinstance(part, Summary) and isinstance(part.over, Episodes))
        for part in walk([column], lambda part: isinstance(part, Value) and part.per_event)
    )
