"""Models, validation plans and analyses: each a kind with options, every default filled in."""

from typing import Any, Literal

from .cohort import Outcome
from .node import Node
from .values import Value


class Step(Node):
    """`compiler/functions/` declares each kind's options. One holds plain data, a node, or a tuple of them."""

    kind: str
    options: dict[str, Any]

    def meaning(self) -> Any:
        """Without the options that are not set, so that adding an option to the language changes no hash."""
        return self.stated() | {"options": {name: value for name, value in self.options.items() if value is not None}}


class Variable(Node):
    """A flag, number or text (a factor) as a model takes it."""

    value: Value
    basis: Literal["rcs", "scale", "offset", "strata"] | None = None  # the last two are terms of their own
    knots: int | tuple[float, ...] | None = None  # of `rcs`: how many to place, or where


class Term(Node):
    """A main effect, or the interaction of several variables in hash order."""

    variables: tuple[Variable, ...]


class Model(Step):
    outcome: Outcome
    terms: tuple[Term, ...]  # in hash order


class Validation(Step):
    models: tuple[Model, ...] | None = None  # None: every model

    @property
    def withholds(self) -> bool:
        """Whether it keeps rows from the final fit."""
        return self.kind in ("external", "temporal", "split")


class Analysis(Step):
    """Its option `plan`, if set, is the validation whose held-out rows it works on, and `on` narrows those."""

    models: tuple[Model, ...] = ()  # as written
