"""Events in order, in one run for each of their owners, with columns that are worked out when they are read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...compiler.plan import Constant, EventValue, Matches, Role, RoleName, Type, Value
from ..dataset import Floats, Integers, Mask, Texts
from .codes import Descendants, matches
from .functions import spelt
from .needs import Versionless
from .scope import Scope
from .timeline import in_order
from .vectors import Vector, take, without_unused


@dataclass(frozen=True)
class Owners:
    """Patients, or rows that each have their own copy of the events."""

    size: int
    values: dict[Value, Vector]  # what the events read of them
    descendants: Descendants


class Listing(Scope):
    """With `valid`, each entry is one version of an event, seen by the rows whose time is in [valid[0], valid[1])."""

    can_tie = True  # whether a row can see two of its events at one time

    def __init__(
        self, roles: dict[RoleName, Type], owners: Owners, owner: Integers, times: Floats, valid: Floats | None = None
    ) -> None:
        super().__init__(len(times), owners.descendants)
        self.roles, self.owners, self.owner, self.valid = roles, owners, owner, valid
        self.times = times  # as windows compare them: undated is before every time

    def read(self, column: EventValue, places: Integers) -> Vector:
        raise NotImplementedError

    @cached_property
    def offsets(self) -> Integers:
        return offsets_of(self.owner, self.owners.size)

    @cached_property
    def flips(self) -> tuple[Floats, Integers, Integers]:
        """The times at which versions come and go, in one run for each owner; the runs; and the versions."""
        assert self.valid is not None
        coming, going = (np.flatnonzero(side < np.inf) for side in self.valid)
        places, times = np.append(coming, going), np.append(self.valid[0][coming], self.valid[1][going])
        owner = owners_of(self.offsets)[places]
        order = in_order(owner, [times])[0]
        return times[order], offsets_of(owner, len(self.offsets) - 1), places[order]

    def role(self, name: RoleName) -> Vector:
        return self.vector(Role(type=self.roles[name], name=name))

    def where(self, kept: Mask) -> "Listing":
        return self if kept.all() else Chosen(self, np.flatnonzero(kept))

    def compute(self, value: Value) -> Vector:
        if isinstance(value, EventValue):
            return compact(self.read(value, np.arange(self.size)))
        if not value.per_event and not isinstance(value, Constant):
            return compact(take(self.owners.values[value], self.owner))
        if isinstance(value, Matches) and value.system:
            versionless = self.numbers(Versionless(type=Type.FLAG)) == 1
            if versionless.any():
                either = matches(spelt(self.vector(value.value), value.value.type), value.codes, None, self.descendants)
                return np.where(versionless, either, np.asarray(super().compute(value)))
        return super().compute(value)


class Chosen(Listing):
    """Some events of another listing, perhaps in other runs or copied for other owners."""

    def __init__(
        self,
        source: Listing,
        places: Integers,
        offsets: Integers | None = None,
        copies: tuple[Owners, Integers] | None = None,
    ) -> None:
        owners, owner = copies or (source.owners, source.owner.take(places))
        valid = None if source.valid is None or copies else source.valid.take(places, axis=1)
        super().__init__(source.roles, owners, owner, source.times.take(places), valid)
        self.source, self.places, self.can_tie = source, places, source.can_tie
        if offsets is not None:
            self.offsets = offsets

    def read(self, column: EventValue, places: Integers) -> Vector:
        return self.source.read(column, self.places.take(places))


def offsets_of(owners: Integers, size: int) -> Integers:
    offsets = np.bincount(owners + 1, minlength=size + 1)
    return np.cumsum(offsets, out=offsets)


def owners_of(offsets: Integers) -> Integers:
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def compact(vector: Vector) -> Vector:
    """So that work on the levels of a text never outgrows its rows."""
    return without_unused(vector) if isinstance(vector, Texts) and len(vector.levels) > len(vector.codes) else vector
