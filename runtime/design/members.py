"""A family in a data set, read in the same way whether it is held dense or sparse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...compiler.plan import Constant, Filter, Node, Reduce, Type, Value, rewritten
from ..dataset import Entries, Family, Floats, Mask
from .matrix import Positions, spans


class Batch(NamedTuple):
    """All the entries of some consecutive members. Each member's rows rise, and so do each row's members."""

    span: slice  # of the members asked for
    members: Positions  # counted from the start of `span`
    places: Positions  # among the rows asked for
    values: Floats

    @property
    def size(self) -> int:
        return self.span.stop - self.span.start

    def where(self, kept: Mask) -> "Batch":
        return self if kept.all() else Batch(self.span, self.members[kept], self.places[kept], self.values[kept])

    def total(self, weights: Floats | Mask | None = None) -> Floats:
        """Per member."""
        return np.bincount(self.members, weights, self.size).astype(float)


def without_events(family: Value) -> Value | None:
    """The value of a member with no event, if it can differ between rows, as in `count(..., by = code) + age`."""

    def varies(value: Value) -> bool:
        if not value.families:
            return not isinstance(value, Constant)
        return not isinstance(value, Reduce) and any(map(varies, value.operands))

    def emptied(node: Node) -> Node:
        if not (isinstance(node, Reduce) and node.by):
            return node
        stream = node.stream if isinstance(node.stream, Filter) else Filter(stream=node.stream)
        never = stream.replace(conditions=(Constant(type=Type.FLAG, value=False),))
        return node.replace(stream=never, by=(), min_patients=None)

    return rewritten(family, emptied) if family.families and varies(family) else None


def differs(values: np.ndarray, usual: Floats | float) -> Mask:
    """Missing values are equal to each other."""
    if not isinstance(usual, np.ndarray):
        return ~np.isnan(values) if np.isnan(usual) else values != np.float64(usual)
    return (values != usual) & ~(np.isnan(values) & np.isnan(usual))


@dataclass(frozen=True)
class Members:
    family: Family
    absent_by_row: Floats | None  # if the value of a member with no event differs between rows

    @classmethod
    def of(cls, family: Family, absent_by_row: Floats | None) -> "Members":
        varies = absent_by_row is not None and np.isnan(family.absent) and not np.isnan(absent_by_row).all()
        return cls(family, absent_by_row if varies else None)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.family.members)}

    @cached_property
    def all_finite(self) -> bool:
        held = self.family.values
        parts = [held.values] if isinstance(held, Entries) else held
        return bool(np.isfinite(self.family.absent)) and all(np.isfinite(part).all() for part in parts)

    @cached_property
    def any_infinite(self) -> bool:
        held = self.family.values
        parts = [held.values] if isinstance(held, Entries) else held
        usual = self.family.absent if self.absent_by_row is None else self.absent_by_row
        return any(np.isinf(part).any() for part in (usual, *parts))

    def whole(self, names: Sequence[str], rows: Positions) -> NDArray[np.floating] | None:
        """Members by rows, if the data set holds them so."""
        held = self.family.values
        if isinstance(held, Entries) or not all(name in self._codes for name in names):
            return None
        values = np.empty((len(names), len(rows)), held.dtype)
        for name, own in zip(names, values, strict=True):
            held[self._codes[name]].take(rows, out=own, mode="wrap")  # the default mode fills a copy first
        return values

    def entries(self, names: Sequence[str], rows: Positions) -> Iterator[Batch]:
        """The values that are not the family's `absent`. `names` are in order, and need not be in this data set."""
        held = self.family.values
        codes = np.array([self._codes.get(name, -1) for name in names], np.int64)
        if isinstance(held, Entries):
            yield self._sparse(held, codes, rows)
        for member in np.flatnonzero(codes < 0) if isinstance(held, Entries) else range(len(codes)):
            whole = held[codes[member]] if codes[member] >= 0 and not isinstance(held, Entries) else self.absent_by_row
            if whole is not None:
                values = whole.take(rows)
                places = np.flatnonzero(differs(values, self.family.absent))
                span = slice(int(member), int(member) + 1)
                yield Batch(span, np.zeros(len(places), np.int64), places, values[places].astype(float))

    def had(self, names: Sequence[str], rows: Positions) -> Iterator[Batch]:
        """The values that are not those of a member with no event."""
        absent = None if self.absent_by_row is None else self.absent_by_row[rows]
        for batch in self.entries(names, rows):
            yield batch if absent is None else batch.where(differs(batch.values, absent[batch.places]))

    def _sparse(self, held: Entries, codes: Positions, rows: Positions) -> Batch:
        asked = np.full(len(self.family.members) + 1, -1)
        asked[codes] = np.arange(len(codes))
        starts, entries = spans(held.starts, rows)
        places = np.repeat(np.arange(len(rows)), np.diff(starts))
        batch = Batch(slice(0, len(codes)), asked[held.members[entries]], places, held.values[entries].astype(float))
        return batch.where((batch.members >= 0) & differs(batch.values, self.family.absent))
