"""`stream[conditions]`: telling the window from the other conditions."""

from collections.abc import Iterable

from ..dsl.diagnostics import Span, refusal
from .nodes import arguments_of, index_of
from .plan import Bound, Call, Filter, Role, Stream, Value, in_hash_order
from .plan.lazy import shared
from .timing import Clock, holds_nothing


def filtered(stream: Stream, flags: Iterable[Value], clock: Clock | None, span: Span) -> Filter:
    earlier = stream if isinstance(stream, Filter) else _unfiltered(stream)
    conditions, starts, ends = list(earlier.conditions), list(earlier.starts), list(earlier.ends)
    for flag in (part for whole in flags for part in arguments_of(whole, "and") or (whole,)):
        start, end = _bound(flag, 1), _bound(flag, 0)
        starts += [start] if start else []
        ends += [end] if end else []
        conditions += [] if start or end else [flag]
    if any(holds_nothing(start, end, stream.roles["time"]) for start in starts for end in ends):
        hint = "a window runs from its earlier bound to its later one: index - 1y < time <= index"
        raise refusal("this window can hold nothing", hint, span=span, cause="no time lies between its bounds")
    narrowed = earlier.replace(
        conditions=in_hash_order(conditions), starts=in_hash_order(starts), ends=in_hash_order(ends)
    )
    if clock and _is_revised(narrowed) and clock.ends_by_index(narrowed):
        return narrowed.replace(seen_at=index_of(clock.type))
    return narrowed


@shared
def _unfiltered(stream: Stream) -> Filter:
    return Filter(stream=stream)


def _is_revised(stream: Stream) -> bool:
    """Whether what is recorded about an event can change after its time."""
    return not {"end", "known"}.isdisjoint(stream.roles) or any(
        _is_revised(child) for child in stream.children if isinstance(child, Stream)
    )


@shared
def _bound(flag: Value, side: int) -> Bound | None:
    """The bound that a comparison sets, if `time` is on the given side of it (for `==`, on either)."""
    if not (isinstance(flag, Call) and flag.function in ("lt", "le", "eq")):
        return None
    for position in (0, 1) if flag.function == "eq" else (side,):
        time, edge = (_undated(flag.arguments[n]) for n in (position, 1 - position))
        if isinstance(time, Role) and time.name == "time" and not edge.per_event:
            if time.type is edge.type:  # either neither is taken as a date, or the edge is a date in its own right
                edge = flag.arguments[1 - position]
            return Bound(time=edge, inclusive=flag.function != "lt", by_day=time.type is not edge.type)
    return None


def _undated(time: Value) -> Value:
    return (arguments_of(time, "date") or (time,))[0]
