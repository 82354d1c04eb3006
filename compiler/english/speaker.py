"""Turns any node of a plan into words. The other modules say how, one kind of node at a time."""

from functools import singledispatch
from itertools import count

from ..plan import Call, Constant, Each, Every, Filter, Index, Node, Plan, Summary, Type, Value
from .wording import length

_DEEPEST = 12  # parts within parts: no reader follows more, so a deeper one is named and defined on its own


@singledispatch
def phrase(node: Node, english: "English") -> str:
    """A node spelt out, its parts by name where they have one. A flag is a statement; all else is a noun phrase."""
    raise NotImplementedError(f"no English for {type(node).__name__}")


class English:
    length = staticmethod(length)

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.mentioned: dict[Node, str] = {}  # the names used so far, which a reader will want defined
        self.repeats = isinstance(plan.cohort.index, Each | Every)
        self.unit = "row" if self.repeats else "patient"  # what is eligible, left out or predicted for
        self._names = _names_in(plan)
        self.named_selections: dict[Node, list[Filter]] = {}  # the named filters of each stream that have no window
        for node in self._names:
            if isinstance(node, Filter) and node.conditions and not (node.starts or node.ends):
                self.named_selections.setdefault(node.stream, []).append(node)
        self._depth = 0
        self._part_numbers = count(1)

    def describe(self, node: Node) -> str:
        """What a node is, whatever it is called."""
        words = self._spell_out(node)
        return f"whether {words}" if _is_flag(node) and not isinstance(node, Constant) else words

    def refer(self, node: Node) -> str:
        """A node as a part of another: its name, if it has one."""
        return self.name(node) or self.describe(node)

    def state(self, flag: Value) -> str:
        """That a flag is true."""
        return f"{name} is true" if (name := self.name(flag)) else self._spell_out(flag)

    def name(self, node: Node) -> str | None:
        if name := self._names.get(node):
            self.mentioned[node] = name
        return name

    def is_named(self, node: Node) -> bool:
        return node in self._names

    def _spell_out(self, node: Node) -> str:
        if self._depth >= _DEEPEST and isinstance(node, Call):
            self._names.setdefault(node, f"`part {next(self._part_numbers)}`")
            return self.state(node) if _is_flag(node) else self.refer(node)
        self._depth += 1
        words = phrase(node, self)
        self._depth -= 1
        return words


def _names_in(plan: Plan) -> dict[Node, str]:
    """A column that shares its name with a definition, or with another table's column, goes without."""
    owners: dict[str, Node] = {}
    for named in (*plan.results, *plan.definitions):
        if isinstance(named.node, Summary) or not (isinstance(named.node, Value) and named.node.per_event):
            owners.setdefault(named.name, named.node)
    names = {node: f"`{name}`" for name, node in reversed(owners.items())}
    if follow_up := plan.cohort.follow_up:
        names[follow_up] = "the end of follow-up"
    if death := plan.cohort.death:
        names[death] = f"the {'date' if death.type is Type.DATE else 'time'} of death"
    # Not every 18 is the one that the author called `adult_age`.
    return {node: name for node, name in names.items() if not isinstance(node, Constant | Index)}


def _is_flag(node: Node) -> bool:
    return isinstance(node, Value) and node.type is Type.FLAG
