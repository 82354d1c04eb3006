"""Evaluation of a value over many rows, events or codes at once."""

from collections.abc import Iterable

import numpy as np

from ...compiler.plan import Call, Constant, Factor, Matches, Shorthand, Type, Value
from ..dataset import Floats, Mask, Texts
from .codes import Descendants, matches
from .functions import apply, spelt
from .vectors import Levels, Vector


class Scope:
    """Computes each value once. What the data give is left to a subclass."""

    def __init__(self, size: int, descendants: Descendants | None = None) -> None:
        self.size, self.descendants = size, descendants or {}
        self.computed: dict[Value, Vector] = {}

    def vector(self, value: Value) -> Vector:
        if (found := self.computed.get(value)) is None:
            found = self.computed[value] = self.compute(value)
        return found

    def numbers(self, value: Value) -> Floats:
        vector = self.vector(value)
        assert not isinstance(vector, Texts)
        return vector

    def all_true(self, conditions: Iterable[Value]) -> Mask:
        true = np.ones(self.size, np.bool_)
        for condition in conditions:
            true &= self.numbers(condition) == 1
        return true

    def compute(self, value: Value) -> Vector:
        match value:
            case Constant(type=Type.TEXT):
                levels = () if value.value is None else (str(value.value),)
                return Texts(np.broadcast_to(np.int32(len(levels) - 1), self.size), levels)
            case Constant():
                return np.broadcast_to(np.nan if value.value is None else float(value.value), self.size)
            case Call():
                return apply(value, [self.vector(argument) for argument in value.arguments])
            case Shorthand():
                return self.vector(value.value)
            case Factor():
                return spelt(self.vector(value.value), value.value.type)
            case Matches():
                system = self.vector(value.system) if value.system else None
                return matches(spelt(self.vector(value.value), value.value.type), value.codes, system, self.descendants)
        raise TypeError(f"{type(value).__name__} has no meaning in {type(self).__name__}")


class DistinctCodes(Scope):
    """A missing code and then each level, for conditions that read nothing else."""

    def __init__(self, levels: Levels, descendants: Descendants) -> None:
        super().__init__(len(levels) + 1, descendants)
        self.codes = Texts(np.arange(-1, len(levels), dtype=np.int32), levels)

    def compute(self, value: Value) -> Vector:
        return self.codes if value.per_event and not value.operands else super().compute(value)
