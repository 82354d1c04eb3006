"""Ordered groups of rows, merged until they are safe to show."""

from dataclasses import dataclass

import numpy as np

from ...compiler.plan.lazy import lazy
from ..dataset import Integers, Mask
from ..design import patients_by
from .sample import Status

SAFE = 11  # the smallest count that no disclosure rule hides


@dataclass(frozen=True)
class Groups:
    patient: Integers
    case: Mask | None  # None: the groups will say nothing of outcomes
    labels: Integers  # per row, small numbers in the groups' order; some may be unused

    @classmethod
    def of(cls, status: Status, labels: Integers) -> "Groups":
        return cls(status.sample.patient, status.case, labels)

    @lazy
    def firsts(self) -> Integers:
        """Each group's label."""
        return np.flatnonzero(np.bincount(self.labels))

    @lazy
    def of_rows(self) -> Integers:
        return (np.cumsum(np.bincount(self.labels) > 0) - 1)[self.labels]

    @lazy
    def patients(self) -> list[int]:
        return self._count(slice(None))

    @lazy
    def events(self) -> list[int]:
        return [0] * len(self.firsts) if self.case is None else self._count(self.case)

    def members(self) -> list[Integers]:
        """Each group's rows, ascending."""
        order = np.argsort(self.of_rows.astype(np.min_scalar_type(len(self.firsts))), kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.of_rows))[:-1])

    def merged(self) -> "Groups":
        """Neighbours joined until no group has a small count of patients, with or without the event.

        A patient may be in several groups, so a sum of counts can overstate a joined group's: count again until safe.
        """
        groups = self
        while len(starts := _safe_starts(groups.patients, groups.events)) < len(groups.firsts):
            joined = np.searchsorted(starts, np.arange(len(groups.firsts)), "right") - 1
            groups = Groups(self.patient, self.case, groups.firsts[starts][joined][groups.of_rows])
        return groups

    def _count(self, rows: Mask | slice) -> list[int]:
        return patients_by(self.patient[rows], self.of_rows[rows], len(self.firsts)).tolist()


def _safe_starts(patients: list[int], events: list[int]) -> list[int]:
    """The first group of each run. What is left over at the end joins the runs before it."""

    def safe(start: int, end: int) -> bool:
        everyone, cases = sum(patients[start:end]), sum(events[start:end])
        return not any(0 < count < SAFE for count in (everyone, cases, everyone - cases))

    starts = [0]
    for end in range(1, len(patients)):
        if safe(starts[-1], end):
            starts.append(end)
    while len(starts) > 1 and not safe(starts[-1], len(patients)):
        starts.pop()
    return starts
