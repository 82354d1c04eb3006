"""One value from the events in each row's window."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...compiler.plan import Reduce, Role, Type
from ..dataset import Floats, Integers, Mask
from . import kernels
from .needs import tie_breakers
from .timeline import Chosen
from .vectors import Vector, like, ordinal, run_starts, significant


@dataclass(frozen=True)
class Windows:
    """Row `r` sees the events from `found[0, r]` up to `found[1, r]`, which lie in the run of `owners[r]`."""

    events: Chosen
    owners: Integers
    found: Integers

    @property
    def sizes(self) -> Integers:
        return self.found[1] - self.found[0]

    def at_edge(self, values: Floats, last: bool) -> Floats:
        """The value of each window's first or last event."""
        places = (self.found[1] if last else self.found[0] + 1) * (self.found[1] > self.found[0])
        return np.append(np.nan, values).take(places)

    @property
    def instants(self) -> Mask:
        """Which events are the first of their owner at their time. No window parts the events of one instant."""
        starts = np.append(run_starts(self.events.times), True)
        starts[self.events.offsets] = True
        return starts[:-1]


def summarise(reduce: Reduce, windows: Windows) -> tuple[Vector, Mask | None]:
    """The value of each row, and for `first` and `last` whether tied events disagreed about it."""
    if reduce.value is None:
        return _OF_EVENTS[reduce.function](windows).astype(np.float64), None
    vector = windows.events.vector(reduce.value)
    values, disputed = ordinal(vector), None
    if reduce.function == "n_distinct" and reduce.value.type in (Type.NUMBER, Type.DURATION):
        values = significant(values)
    if reduce.function not in ("first", "last"):
        results = _OF_VALUES[reduce.function](values, windows)
    elif isinstance(reduce.value, Role) and reduce.value.name == "time":
        results = windows.at_edge(values, reduce.function == "last")
    else:
        results, disputed = _among_ties(reduce, values, windows)
    return like(vector, results) if reduce.type is Type.TEXT else results, disputed


def _among_ties(reduce: Reduce, values: Floats, windows: Windows) -> tuple[Floats, Mask | None]:
    last, instants, events = reduce.function == "last", windows.instants, windows.events
    if instants.all():
        return windows.at_edge(values, last), None
    disagree = _per_run(np.maximum, (run_starts(values) & ~instants).astype(np.float64), instants)
    if reduce.average_ties:
        known = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            values = _per_run(np.add, np.where(known, values, 0), instants) / _per_run(np.add, known * 1.0, instants)
    else:
        roles = [ordinal(events.vector(role)) for role in tie_breakers(events.table)]
        # Missing comes first: `minimum` keeps it and `fmax` passes over it.
        values = _per_run(np.fmax if last else np.minimum, values, instants | run_starts(events.times, *roles))
    return windows.at_edge(values, last), windows.at_edge(disagree, last) == 1


def _per_run(combine: np.ufunc, values: Floats, starts: Mask) -> Floats:
    """For each event, the combination of all in its run."""
    return combine.reduceat(values, np.flatnonzero(starts))[np.cumsum(starts) - 1]


def _without_missing(values: Floats, windows: Windows) -> tuple[Floats, Integers, Integers]:
    """The known values, and the runs and the windows among those."""
    known = ~np.isnan(values)
    before = np.append(0, np.cumsum(known))
    return values[known], before[windows.events.offsets], before[windows.found]


def _accumulated(kind: int, values: Floats, windows: Windows) -> Floats:
    values, offsets, found = _without_missing(values, windows)
    room = np.empty((4 * np.diff(offsets).max(initial=0), 4))
    return kernels.accumulate(kind, values, offsets, windows.owners, found, room)


def _n_distinct(values: Floats, windows: Windows) -> Floats:
    values, _, found = _without_missing(values, windows)
    distinct, ranks = np.unique(values, return_inverse=True)
    return kernels.slide(ranks, found, np.zeros(len(distinct), np.int64), np.zeros(0, np.int64))[0].astype(np.float64)


def _median(values: Floats, windows: Windows) -> Floats:
    values, _, found = _without_missing(values, windows)
    distinct, ranks = np.unique(values, return_inverse=True)
    counts, sums = np.zeros(len(distinct), np.int64), np.zeros(1 << len(distinct).bit_length(), np.int64)
    sizes, lower, upper = kernels.slide(ranks, found, counts, sums)
    distinct = np.append(distinct, np.nan)
    with np.errstate(invalid="ignore"):
        return np.where(sizes > 0, distinct[lower] / 2 + distinct[upper] / 2, np.nan)


_OF_EVENTS: dict[str, Callable[[Windows], np.ndarray]] = {
    "any": lambda windows: windows.found[1] > windows.found[0],
    "count": lambda windows: windows.sizes,
}

_OF_VALUES: dict[str, Callable[[Floats, Windows], Floats]] = {
    "sum": partial(_accumulated, kernels.SUM),
    "mean": partial(_accumulated, kernels.MEAN),
    "sd": partial(_accumulated, kernels.SD),
    "min": partial(_accumulated, kernels.MINIMUM),
    "max": lambda values, windows: -_accumulated(kernels.MINIMUM, -values, windows),
    "median": _median,
    "n_distinct": _n_distinct,
}
