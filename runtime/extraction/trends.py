"""Whether each event is seen by one unbroken run of rows, as long as some values of the rows do not fall."""

from collections.abc import Iterator

from ...compiler.plan import Call, Constant, Episodes, Filter, Preceding, Stream, Type, Value
from .needs import Leaves, beneath, conjuncts, layers, leaves
from .queries import has_few_versions, is_of_index, reads_index

_RISING = {"add", "and", "or", "date", "floor", "coalesce", "earliest", "latest", "pmin", "pmax"}
_LOGICAL = {"and", "or", "not", "coalesce"}
_SIGNS = {"subtract": (1, -1), "lt": (-1, 1), "le": (-1, 1), "not": (-1,), "negate": (-1,)}


def trend(value: Value) -> int | None:
    """How a value of an event moves as those of the row rise: 1, -1, 0 if it reads none, or None if it is not known."""
    if not reads_index(value):
        return 0
    if not value.per_event:
        return None if value.type is Type.TEXT else 1
    if not isinstance(value, Call):
        return None
    if not (value.function in _LOGICAL and value.type is Type.FLAG) and any(map(_may_turn_missing, value.arguments)):
        return None
    moving = [(sign, own) for sign, own in zip(_signs(value), map(trend, value.arguments), strict=True) if own != 0]
    trends = {sign * own if sign and own else None for sign, own in moving}
    return trends.pop() if len(trends) == 1 else None


def _may_turn_missing(value: Value) -> bool:
    """As `a | b` does where `b` is missing. Only logic takes missing to lie between false and true."""
    return value.type is Type.FLAG and value.per_event and reads_index(value)


def _signs(call: Call) -> tuple[int | None, ...]:
    if call.function in ("multiply", "divide"):
        left, right = (1 if _is_positive(argument) else None for argument in call.arguments)
        return right, left if call.function == "multiply" else None
    return _SIGNS.get(call.function) or (1 if call.function in _RISING else None,) * len(call.arguments)


def _is_positive(value: Value) -> bool:
    return isinstance(value, Constant) and isinstance(value.value, float) and value.value > 0


def is_still(stream: Stream) -> bool:
    """Whether it has no window, condition or moment that rows could differ about."""
    return not stream.uses_index and not any(part.seen_at for part in _filters(stream))


def must_rise(stream: Stream, read: Leaves, seen: Value | None) -> Iterator[Value | None]:
    """Those values of the rows. None stands for a part that has to be listed anew for each row."""
    if any(map(is_of_index, read)):
        yield None
    elif is_still(stream):
        if any(any(map(is_of_index, columns)) for _, columns in layers(stream, read)):
            yield None
        elif seen:
            yield seen if all(has_few_versions(*layer) for layer in layers(stream, read)) else None
    elif isinstance(stream, Filter):
        if (seen and stream.seen_at not in (None, seen)) or None in map(trend, conditions_of(stream)):
            yield None
        columns = beneath(stream, read)[0][1]
        yield from filter(is_of_index, columns)
        yield from must_rise(stream.stream, columns - set(filter(is_of_index, columns)), stream.seen_at or seen)
    else:
        if not _follows_its_events(stream, read):
            yield None
        for part, columns in beneath(stream, read):
            yield from must_rise(part, columns, seen)


def conditions_of(stream: Filter) -> list[Value]:
    return [part for written in stream.conditions for part in conjuncts(written)]


def _follows_its_events(stream: Stream, read: Leaves) -> bool:
    """Episodes can only grow, and an event looks back just once, when it is first seen."""
    if not isinstance(stream, Episodes | Preceding):
        return True
    if not has_few_versions(stream, read) or not all(map(_only_gains, _filters(stream))):
        return False
    return isinstance(stream, Episodes) or (isinstance(stream.stream, Filter) and is_still(stream.stream.stream))


def _only_gains(stream: Filter) -> bool:
    return not any(map(is_of_index, leaves([*stream.conditions, *(bound.time for bound in stream.starts)])))


def _filters(stream: Stream) -> list[Filter]:
    return [part for part, _ in layers(stream, frozenset()) if isinstance(part, Filter)]
