"""What a calculator asks for, and how a model's values follow from the answers."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ...compiler.plan import (
    Call,
    Constant,
    Factor,
    Named,
    NamedModel,
    Plan,
    Reduce,
    Shorthand,
    Type,
    Value,
    Variable,
    written_levels,
)

# The functions that `templates/calculator.js` has. Only the first two kinds take text.
_TESTS = ("eq", "ne", "in")
_OF_ANY_TYPE = (*_TESTS, "missing", "coalesce", "if_else", "case")
_OF_NUMBERS = (
    *("add", "subtract", "multiply", "divide", "power", "negate", "lt", "le", "and", "or", "not", "pmin", "pmax"),
    *("abs", "log", "exp", "sqrt", "sin", "cos", "floor", "cut"),
)


@dataclass
class Field:
    label: str
    type: Type
    order: int
    zero: bool  # it starts at 0: a family's member that counts events
    levels: list[str] = field(default_factory=list)
    others: bool = False  # a level that is not listed has a meaning too


class Form:
    """`values` are fields, constants, and functions of earlier values."""

    def __init__(self, plan: Plan, model: NamedModel) -> None:
        spelt = {variable.name for term in model.terms for variable in term}
        # Of several names for one value, a feature's is taken, and then the formula's own.
        named = [*plan.definitions, *sorted(plan.features, key=lambda feature: feature.name in spelt)]
        self._labels = {own.node: own.label or own.name.rpartition("$")[2] for own in named}
        terms = {own.node.value: _unwrapped(own) for term in model.terms for own in term}
        self._askable = terms | self._labels
        self._features = {feature.node: order for order, feature in enumerate(plan.features)}
        self._places: dict[tuple[Value, str | None], int] = {}
        self._derivable: dict[tuple[Value, bool], bool] = {}
        self.fields: list[Field] = []
        self.values: list[dict[str, Any]] = []
        self.fewest: int | None = None  # patients in any group that the calculator tells of

    def data(self) -> dict[str, Any]:
        return {"fields": [asdict(own) for own in self.fields], "values": self.values}

    def place(self, value: Value, name: str, member: str | None = None) -> int:
        key = value, member if value.families else None
        if key not in self._places:
            self.values.append(self._entry(*key, name))
            self._places[key] = len(self.values) - 1
        return self._places[key]

    def rests_on(self, patients: Sequence[int]) -> None:
        self.fewest = min(filter(None, [self.fewest, *patients]), default=None)

    def offer(self, place: int, levels: Sequence[str], others: bool = False) -> None:
        entry = self.values[place]
        if "field" in entry:
            own = self.fields[entry["field"]]
            own.levels, own.others = list(dict.fromkeys([*own.levels, *levels])), own.others or others
        elif entry.get("function") in ("factor", "coalesce"):
            for argument in entry["arguments"]:
                self.offer(argument, levels, others)
        elif entry.get("function") in ("if_else", "case"):
            for argument in (*entry["arguments"][1::2], entry["arguments"][-1]):
                self.offer(argument, levels, others)

    def _entry(self, value: Value, member: str | None, name: str) -> dict[str, Any]:
        if isinstance(value, Constant):
            return {"constant": float(value.value) if isinstance(value.value, bool) else value.value}
        if not self._derives(value, value in self._labels):
            return self._field(value, member, name)
        arguments = [self.place(operand, name, member) for operand in _arguments(value)]
        if isinstance(value, Factor):
            return {"function": "factor", "arguments": arguments, "of": value.value.type}
        if not isinstance(value, Call):
            return {"function": "coalesce", "arguments": arguments}
        if value.function in _TESTS:
            texts = [a.value for a in value.arguments if isinstance(a, Constant) and isinstance(a.value, str)]
            for argument in arguments if texts else ():
                self.offer(argument, texts, others=True)
        return {"function": value.function, "arguments": arguments, "bands": written_levels(value)}

    def _field(self, value: Value, member: str | None, name: str) -> dict[str, Any]:
        label = self._askable.get(value, name) + ("" if member is None else f": {member}")
        zero = member is not None and isinstance(value, Reduce) and value.function in ("any", "count")
        self.fields.append(Field(label, value.type, self._features.get(value, len(self._features)), zero))
        return {"field": len(self.fields) - 1}

    def _derives(self, value: Value, from_features: bool) -> bool:
        """Whether it follows from named values and terms. What has a name is asked for, unless features give it."""
        key = value, from_features
        if key not in self._derivable:
            known = self._features if from_features else self._askable
            self._derivable[key] = _is_interpreted(value) and all(
                isinstance(part, Constant) or part in known or self._derives(part, from_features)
                for part in _arguments(value)
            )
        return self._derivable[key]


def _unwrapped(variable: Named[Variable]) -> str:
    opening = f"{variable.node.basis}("
    return variable.name[len(opening) : -1] if variable.name.startswith(opening) else variable.name


def _arguments(value: Value) -> tuple[Value, ...]:
    return value.arguments if isinstance(value, Call) else value.operands


def _is_interpreted(value: Value) -> bool:
    parts = _arguments(value)
    numbers = (part.value for part in parts if isinstance(part, Constant) and isinstance(part.value, float))
    if any(part.type.is_calendar for part in (value, *parts)) or not all(map(math.isfinite, numbers)):
        return False
    if not isinstance(value, Call):
        return isinstance(value, Factor | Shorthand)
    texts = [part for part in parts if part.type is Type.TEXT]
    if value.function in _TESTS:  # two texts that are both "any other" may or may not be equal
        return sum(not isinstance(text, Constant) for text in texts) < 2
    return value.function in _OF_ANY_TYPE or (value.function in _OF_NUMBERS and not texts)
