"""Turns any node of a plan into words. The other modules say how, one kind of node at a time."""

from functools import singledispatch

from ..plan import Constant, EventValue, Index, Node, Plan, Type, Value
from .wording import length


@singledispatch
def phrase(node: Node, english: "English") -> str:
    """A node spelt out, its parts by name where they have one. A flag is a statement; all else is a noun phrase."""
    raise NotImplementedError(f"no English for {type(node).__name__}")


class English:
    length = staticmethod(length)

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.mentioned: dict[Node, str] = {}  # the names used so far, which a reader will want defined
        groups = (plan.definitions, plan.validations, plan.models, plan.outcomes, plan.features)
        self._names = {named.node: f"`{named.name}`" for group in groups for named in reversed(group)}
        death, follow_up = plan.cohort.death, plan.cohort.follow_up
        if follow_up:
            self._names[follow_up] = "the end of follow-up"
        if death:
            self._names[death] = f"the {'date' if death.type is Type.DATE else 'time'} of death"

    def describe(self, node: Node) -> str:
        """What a node is, whatever it is called."""
        words = phrase(node, self)
        return f"whether {words}" if _is_flag(node) and not isinstance(node, Constant) else words

    def refer(self, node: Node) -> str:
        """A node as a part of another: its name, if it has one."""
        return self.name(node) or self.describe(node)

    def state(self, flag: Value) -> str:
        """That a flag is true."""
        return f"{name} is true" if (name := self.name(flag)) else phrase(flag, self)

    def name(self, node: Node) -> str | None:
        if not self.is_named(node):
            return None
        self.mentioned[node] = self._names[node]
        return self._names[node]

    def is_named(self, node: Node) -> bool:
        # Not every 18 is the one that the author called `adult_age`; and an event's value means nothing on its own.
        speaks_for_itself = isinstance(node, Constant | Index | EventValue) or getattr(node, "per_event", False)
        return node in self._names and not speaks_for_itself


def _is_flag(node: Node) -> bool:
    return isinstance(node, Value) and node.type is Type.FLAG
