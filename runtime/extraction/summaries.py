"""One value from the events in each row's window."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ...compiler.plan import YEAR, Reduce, Role, Summary, Type
from ..dataset import Floats, Integers, Mask
from . import kernels, sweeps
from .listing import Listing
from .needs import tie_breakers
from .timeline import in_order
from .vectors import Vector, like, ordinal, run_starts, significant


@dataclass(frozen=True)
class Windows:
    """Row `r` sees the events from `found[0, r]` up to `found[1, r]`, which lie in the run of `owners[r]`.

    Where the events have versions, it sees only those that are valid at `seen[r]`.
    """

    events: Listing
    owners: Integers
    found: Integers
    seen: Floats | None = None

    def __post_init__(self) -> None:
        assert self.events.valid is None or self.seen is not None

    @property
    def sizes(self) -> np.ndarray:
        if self.events.valid is None:
            return self.found[1] - self.found[0]
        return self.summary("sum", np.ones(self.events.size)).astype(np.int64)

    def summary(self, function: str, values: Floats) -> Floats:
        return _OF_VALUES[function](values, self)

    def edge(self, last: bool) -> Integers:
        """One more than the place of each window's first or last event; 0 if it has none."""
        if self.events.valid is None:
            return (self.found[1] if last else self.found[0] + 1) * (self.found[1] > self.found[0])
        places = self.summary("max" if last else "min", np.arange(1.0, self.events.size + 1))
        return np.nan_to_num(places).astype(np.int64)

    def at_edge(self, values: Floats, last: bool) -> Floats:
        """The value of each window's first or last event."""
        return np.append(np.nan, values).take(self.edge(last))

    @property
    def instants(self) -> Mask:
        """Which events are the first of their owner at their time. No window parts the events of one instant."""
        starts = np.append(run_starts(self.events.times), True)
        starts[self.events.offsets] = True
        return starts[:-1]

    def swept(self, sweep: Callable[[Integers, Integers, tuple[Mask, Integers, Integers]], np.ndarray]) -> np.ndarray:
        """What a loop of `sweeps` gives for each row, from the owners, the windows and the switches."""
        order, flips, due = self._schedule
        switches = np.full(self.events.size, self.events.valid is None), flips, due
        owners, found = self.owners[order].astype(np.int64), np.ascontiguousarray(self.found[:, order])
        as_swept = sweep(owners, found, switches)
        results = np.empty_like(as_swept)
        results[..., order] = as_swept
        return results

    @cached_property
    def due(self) -> Integers:
        """For each row, the span of the events' flips that have come by its time."""
        times, offsets, _ = self.events.flips
        return kernels.windows(times, offsets, self.owners, np.full(len(self.owners), -np.inf), self._just_after)

    @cached_property
    def _just_after(self) -> Floats:
        assert self.seen is not None
        return np.where(np.isnan(self.seen), -np.inf, np.nextafter(self.seen, np.inf))

    @cached_property
    def _schedule(self) -> tuple[Integers | slice, Integers, Integers]:
        if self.events.valid is None:
            return slice(None), np.zeros(0, np.int64), np.zeros((2, len(self.owners)), np.int64)
        seen = self._just_after
        is_sorted = ((seen[1:] >= seen[:-1]) | (self.owners[1:] > self.owners[:-1])).all()
        order = slice(None) if is_sorted else in_order(self.owners, [seen])[0]
        return order, self.events.flips[2], np.ascontiguousarray(self.due[:, order])


def summarise(reduce: Reduce | Summary, windows: Windows) -> tuple[Vector, Mask | None]:
    """The value of each row, and for `first` and `last` whether tied events disagreed about it."""
    if reduce.value is None:
        return _OF_EVENTS[reduce.function](windows).astype(np.float64), None
    vector = windows.events.vector(reduce.value)
    values, disputed = ordinal(vector), None
    if reduce.function == "n_distinct" and reduce.value.type in (Type.NUMBER, Type.DURATION):
        values = significant(values)
    if reduce.function not in ("first", "last"):
        results = windows.summary(reduce.function, values)
    elif isinstance(reduce.value, Role) and reduce.value.name == "time":
        results = windows.at_edge(values, reduce.function == "last")
    else:
        average = isinstance(reduce, Reduce) and reduce.average_ties
        results, disputed = _among_ties(values, windows, reduce.function == "last", average)
    return like(vector, results) if reduce.type is Type.TEXT else results, disputed


def _among_ties(values: Floats, windows: Windows, last: bool, average: bool) -> tuple[Floats, Mask | None]:
    instants, events = windows.instants, windows.events
    if not events.can_tie or instants.all():
        return windows.at_edge(values, last), None
    edge = windows.edge(last)
    combined = partial(_per_run if events.valid is None else _per_valid_run, windows, edge)
    lowest, highest = combined(np.minimum, values, instants), combined(np.fmax, values, instants)
    disputed = (lowest != highest) & ~np.isnan(highest)
    if average:
        known = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            totals = combined(np.add, np.where(known, values, 0), instants)
            return totals / combined(np.add, known * 1.0, instants), disputed
    roles = [ordinal(events.vector(role)) for role in tie_breakers(events.roles)]
    # Missing comes first: `minimum` keeps it and `fmax` passes over it.
    return combined(np.fmax if last else np.minimum, values, instants | run_starts(events.times, *roles)), disputed


def _per_run(_windows: Windows, edge: Integers, combine: np.ufunc, values: Floats, starts: Mask) -> Floats:
    """For each row, the combination of all in the run that holds its edge."""
    runs = np.append(0, np.cumsum(starts)).take(edge)
    with np.errstate(invalid="ignore"):
        return np.append(np.nan, combine.reduceat(values, np.flatnonzero(starts))).take(runs)


def _per_valid_run(windows: Windows, edge: Integers, combine: np.ufunc, values: Floats, starts: Mask) -> Floats:
    runs = np.append(0, np.cumsum(starts)).take(edge)
    limits = np.concatenate([[0], np.flatnonzero(starts), [len(starts)]])
    tied = replace(windows, found=np.stack([limits[runs], limits[runs + 1]]))
    results = tied.summary({np.add: "sum", np.minimum: "min", np.fmax: "max"}[combine], values)
    if combine is np.minimum and (missing := np.isnan(values)).any():
        results[tied.summary("sum", missing * 1.0) > 0] = np.nan
    return results


def _accumulated(kind: int, values: Floats, windows: Windows, responses: Floats | None = None) -> Floats:
    offsets, values = windows.events.offsets, np.array(values)  # one layout, so that one compiled kernel serves
    points = values, values if responses is None else np.array(responses)
    room = np.empty((4 * np.diff(offsets).max(initial=0), 6))
    return windows.swept(lambda owners, found, on: sweeps.accumulate(kind, points, (offsets, owners), found, on, room))


def _slope(values: Floats, windows: Windows) -> Floats:
    return _accumulated(sweeps.SLOPE, ordinal(windows.events.role("time")), windows, values) * YEAR


def _slid(values: Floats, windows: Windows, with_middles: bool) -> tuple[Floats, Integers]:
    distinct, ranks = np.unique(values, return_inverse=True)
    ranks[np.isnan(values)] = -1
    counts, sums = np.zeros(len(distinct), np.int64), np.zeros(with_middles << len(distinct).bit_length(), np.int64)
    return distinct, windows.swept(lambda _owners, found, on: sweeps.slide(ranks, found, on, counts, sums))


def _median(values: Floats, windows: Windows) -> Floats:
    distinct, (sizes, lower, upper) = _slid(values, windows, with_middles=True)
    distinct = np.append(distinct, np.nan)
    with np.errstate(invalid="ignore"):
        return np.where(sizes > 0, distinct[lower] / 2 + distinct[upper] / 2, np.nan)


_OF_EVENTS: dict[str, Callable[[Windows], np.ndarray]] = {
    "any": lambda windows: windows.sizes > 0,
    "count": lambda windows: windows.sizes,
}

_OF_VALUES: dict[str, Callable[[Floats, Windows], Floats]] = {
    "sum": partial(_accumulated, sweeps.SUM),
    "mean": partial(_accumulated, sweeps.MEAN),
    "sd": partial(_accumulated, sweeps.SD),
    "min": partial(_accumulated, sweeps.MINIMUM),
    "max": lambda values, windows: -_accumulated(sweeps.MINIMUM, -values, windows),
    "slope": _slope,
    "median": _median,
    "n_distinct": lambda values, windows: _slid(values, windows, with_middles=False)[1][0].astype(np.float64),
}
