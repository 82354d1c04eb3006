"""The periods that a study reads, around its index. Equal ones are gathered."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from ..english import English
from ..english.times import moment, window
from ..english.wording import calendar_length, seconds_as_length
from ..nodes import amount, arguments_of
from ..plan import (
    DAY,
    YEAR,
    Bound,
    Filter,
    Index,
    Node,
    Occurs,
    PatientColumn,
    Plan,
    Reduce,
    Stream,
    Surv,
    TimeTo,
    Value,
    walk,
)
from ..timing import Clock

_Bounds = tuple[tuple[Bound, ...], tuple[Bound, ...]]
_FAR = 1e18  # beyond every fixed distance, and short of no limit


class Edge(NamedTuple):
    place: float  # seconds after the index; only the order matters
    mark: Literal["closed", "open", "endless"]
    label: str = ""
    varies: bool = False  # it is at no fixed distance from the index


class Period(NamedTuple):
    start: Edge
    end: Edge
    words: str


@dataclass(frozen=True)
class Band:
    key: str  # "P2"
    group: str
    period: Period
    names: tuple[str, ...]


_AFTER_INDEX = Edge(0, "open")
_UNDATED = Period(Edge(0, "closed"), Edge(0, "closed"), "undated, or worked out at the index")


def bands_of(plan: Plan) -> list[Band]:
    cohort = plan.cohort
    if cohort.index is None:
        return []
    periods, english = _Periods(plan, cohort.index), English(plan)
    variables = (variable for model in plan.models for term in model.terms for variable in term)
    predictors = {v.node.value: plan.name_of(v.node.value) or v.name for v in variables}
    features: list[tuple[str, Node]] = [(named.name, named.node) for named in plan.features]
    outcomes = dict.fromkeys([*(named.node for named in plan.outcomes), *(m.node.outcome for m in plan.models)])
    groups: dict[str, list[tuple[str, Node]]] = {
        "Eligibility": [(labelled.label, labelled.rule) for labelled in cohort.rules if not labelled.automatic],
        "Predictors": features + [(name, value) for value, name in predictors.items()],
        "Outcomes": [(plan.name_of(outcome) or "the model's outcome", outcome) for outcome in outcomes],
    }
    bands = []
    for group, members in groups.items():
        names: dict[Period, dict[str, None]] = {}
        for name, node in dict.fromkeys(members):
            for period in periods.of(node):
                names.setdefault(period, {})[name] = None
        for number, period in enumerate(sorted(names), 1):
            bands.append(Band(f"{group[0]}{number}", group, period, tuple(names[period])))
    if cohort.follow_up:
        words = f"after the index, up to and including {english.describe(cohort.follow_up)}"
        period = Period(_AFTER_INDEX, periods.edge(cohort.follow_up, True, True), words)
        bands.append(Band("F1", "Follow-up", period, ("follow-up",)))
    return bands


class _Periods:
    def __init__(self, plan: Plan, index: Value) -> None:
        self._english, self._clock = English(plan), Clock(index)
        self._of_bounds = cache(self._between)

    def of(self, node: Node) -> list[Period]:
        match node:
            case Occurs():
                start, end = self.edge(node.opens, False, False), self.edge(node.closes, True, True)
                opens, closes = (moment(time, self._english) for time in (node.opens, node.closes))
                words = f"after {opens}, up to and including {closes}, while under follow-up"
                return [Period(start if start.place >= 0 else _AFTER_INDEX._replace(varies=start.varies), end, words)]
            case TimeTo() | Surv():
                end, limit = Edge(_FAR, "closed", "varies", True), ""
                if node.until is not None and isinstance(node, TimeTo):
                    length = self._english.length(node.until)
                    end, limit = Edge(node.until * DAY, "closed", f"+{length}"), f", for at most {length}"
                return [Period(_AFTER_INDEX, end, f"after the index, until an event or censoring{limit}")]
        parts = list(walk([node], lambda part: not isinstance(part, Stream)))
        streams = (part.stream for part in walk([node]) if isinstance(part, Reduce))
        found = dict.fromkeys(self._of_bounds(bounds) for stream in streams for bounds in _bounds_of(stream))
        is_undated = not found or any(isinstance(part, PatientColumn) for part in parts)
        return [*found, *[_UNDATED] * is_undated]

    def edge(self, time: Value, inclusive: bool, is_end: bool) -> Edge:
        mark = "closed" if inclusive else "open"
        if (steps := _steps_from_index(time)) is not None:
            return Edge(sum(seconds for seconds, _ in steps), mark, " ".join(label for _, label in steps))
        later = 0 if self._clock.has_come(time) else _FAR
        return Edge(later if is_end else -_FAR, mark, "varies", True)

    def _between(self, bounds: _Bounds) -> Period:
        """Of several bounds on one side, the tightest that is fixed is drawn. The words have them all."""
        starts = [self.edge(bound.time, bound.inclusive, False) for bound in bounds[0]]
        ends = [self.edge(bound.time, bound.inclusive, True) for bound in bounds[1]]
        start = max(starts, key=lambda e: (e.place, e.mark == "open"), default=Edge(-math.inf, "endless"))
        end = min(ends, key=lambda e: (e.place, e.varies, e.mark == "closed"), default=Edge(math.inf, "endless"))
        return Period(start, end, window(*bounds, self._english) or "at any time")


def _bounds_of(stream: Stream) -> Iterator[_Bounds]:
    """The window on each table that a stream reads."""
    beneath = [child for child in stream.children if isinstance(child, Stream)]
    if isinstance(stream, Filter) and (stream.starts or stream.ends):
        for starts, ends in _bounds_of(stream.stream):
            yield stream.starts or starts, stream.ends or ends
    elif beneath:
        yield from (bounds for child in beneath for bounds in _bounds_of(child))
    else:
        yield (), ()


def _steps_from_index(time: Value) -> list[tuple[float, str]] | None:
    """Each in seconds and in words, if the time is a fixed distance from the index."""
    if isinstance(time, Index):
        return []
    if day := arguments_of(time, "date"):
        return _steps_from_index(day[0])
    parts = arguments_of(time, "add", "shift")
    if not parts or (size := amount(parts[1])) is None or (earlier := _steps_from_index(parts[0])) is None:
        return None
    sign = "+" if size > 0 else "−"
    if arguments_of(time, "shift"):
        return [*earlier, (size * YEAR / 12, sign + calendar_length(abs(int(size))))]
    return [*earlier, (size, sign + seconds_as_length(abs(size)))]
