"""What happened to one row after its index."""

from dataclasses import dataclass

from naive_values import day_of, present
from prespec.compiler.plan import DAY, Given, Occurs, Stream, Surv, TimeTo, Type

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True)
class Moment:
    seconds: float
    type: Type
    dated: "Moment | None" = None  # of an event that is only said to come half a day after the index

    def __sub__(self, other):
        """In days. Where a date meets a datetime, both are dates."""
        if self.type is other.type:
            return (self.seconds - other.seconds) / DAY
        return (day_of(self.seconds) - day_of(other.seconds)) / DAY


def outcome(row, node, index_type):
    """A flag or None; for a time to an event, the time (not cut at `until`) and the status, or None."""
    index = Moment(row.index, index_type)
    match node:
        case Given():
            return row.value(node.flag)
        case Occurs():
            return _occurs(row, node, index)
        case TimeTo():
            return _time_to(row, node, index)
        case Surv():
            return _surv(row, node)
    raise NotImplementedError(type(node))


def _moment(row, node):
    time = row.value(node)
    return None if time is None else Moment(time, node.type)


def _after_index(row, source, index, same_day):
    """The moments of a stream, or of a single time, that come after the index, in order."""
    if source is None:
        return []
    if isinstance(source, Stream):
        times, type_ = [event.roles["time"] for event in row.events(source)], source.roles["time"]
    else:
        times, type_ = [row.value(source)], source.type
    later = []
    for moment in (Moment(time, type_) for time in sorted(present(times))):
        if moment - index > 0:
            later.append(moment)
        elif moment - index == 0 and same_day == "after" and (type_, index.type) == (Type.DATE, Type.DATETIME):
            later.append(Moment(index.seconds + DAY / 2, Type.DATETIME, moment))
    return later


def _time_to(row, node, index):
    def after_index(source):
        return _after_index(row, source, index, node.same_day)

    endings = [(moment, EVENT) for moment in after_index(node.events)]
    endings += [(moment, COMPETING) for source in node.competing for moment in after_index(source)]
    endings += [(moment, CENSORED) for moment in [*after_index(node.censoring), _moment(row, node.follow_up)]]
    first, status = endings[0]
    for moment, kind in endings:
        if (moment.dated or moment) - (first.dated or first) < 0:
            first, status = moment, kind
    return first - index, status


def _occurs(row, node, index):
    opens, closes, follow_up = (_moment(row, time) for time in (node.opens, node.closes, node.follow_up))
    if opens is None or closes is None:
        return None

    def seen_by_the_close(source):
        later = _after_index(row, source, index, node.same_day)
        return [moment for moment in later if moment - closes <= 0 and moment - follow_up <= 0]

    if any(moment - opens > 0 for moment in seen_by_the_close(node.events)):
        return True
    return False if follow_up - closes >= 0 or seen_by_the_close(node.death) else None


def _surv(row, node):
    time, event = row.value(node.time), row.value(node.event)
    competing = node.competing is not None and row.value(node.competing)
    if time is None or event is None or (not event and competing is None):
        return None
    return time / DAY if node.time.type is Type.DURATION else time, EVENT if event else COMPETING * competing
