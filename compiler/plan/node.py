"""What every part of a plan shares: it is frozen, and it is identified by the hash of its meaning."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from operator import attrgetter
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from .lazy import lazy

N = TypeVar("N", bound="Node")
_PLAIN = (str, float, int)
_ENCODER = json.JSONEncoder(sort_keys=True, check_circular=False, default=attrgetter("digest"))

MOST_DEPTH = 1_000  # of a node, which the compiler enforces
# Whatever reads a plan may recurse over it, at several calls to a level. Python's own limit is 1,000 calls in all.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 20 * MOST_DEPTH))


class Record(BaseModel):
    """A part of a plan that may hold names, labels and order, and so has no hash of its own."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, ignored_types=(lazy,))

    def stated(self) -> dict[str, Any]:
        """The fields that differ from their defaults, so that adding an optional field changes no hash."""
        held = self.__dict__
        return {name: held[name] for name, default in _defaults(type(self)) if default is ... or held[name] != default}

    def replace(self, **changes: Any) -> Self:
        return type(self)(**(self.stated() | changes))


@cache
def _defaults(kind: type[Record]) -> list[tuple[str, Any]]:
    return [(name, ... if info.is_required() else info.default) for name, info in kind.__pydantic_fields__.items()]


class Node(Record):
    """A piece of meaning. It holds no name, label, span or spelling, and equal meanings are equal nodes."""

    @lazy
    def digest(self) -> str:
        return digest_of([type(self).__name__, self.meaning()])

    def meaning(self) -> Any:
        return self.stated()

    @lazy
    def children(self) -> tuple["Node", ...]:
        return tuple(_nodes_in(self.stated().values()))

    @lazy
    def depth(self) -> int:
        return 1 + max((child.depth for child in self.children), default=0)

    @lazy
    def spelt_size(self) -> int:
        """How many nodes it has if a shared one counts at each use."""
        return 1 + sum(child.spelt_size for child in self.children)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.digest == other.digest


def digest_of(meaning: Any) -> str:
    """The hash of plain data that may hold nodes."""
    return hashlib.sha256(_ENCODER.encode(meaning).encode()).hexdigest()[:32]


def in_hash_order(nodes: Iterable[N]) -> tuple[N, ...]:
    """Each node once, in an order that no renaming or reordering of the study can change."""
    return tuple(sorted(set(nodes), key=attrgetter("digest")))


def walk(roots: Iterable[Node], descend: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """Every node under the roots, once."""
    seen: set[str] = set()
    waiting = list(roots)[::-1]
    while waiting:
        node = waiting.pop()
        if node.digest not in seen:
            seen.add(node.digest)
            yield node
            if descend(node):
                waiting += node.children[::-1]


def rewritten(root: N, change: Callable[[Node], Node], stop: Node | None = None) -> N:
    """A node with `change` applied to every part of it, from the leaves up. The parts of `stop` are left alone."""
    done: dict[Node, Node] = {}

    def visit(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(visit, value))
        if isinstance(value, dict):
            return {name: visit(item) for name, item in value.items()}
        if not isinstance(value, Node):
            return value
        if value not in done:
            fields = value.stated()
            changed = fields if value == stop else visit(fields)
            done[value] = change(value if changed == fields else type(value)(**changed))
        return done[value]

    return visit(root)


def _nodes_in(values: Iterable[Any]) -> list[Node]:
    nodes: list[Node] = []
    for value in values:
        if isinstance(value, _PLAIN):  # asked first, since pydantic is slow to deny an instance
            continue
        if isinstance(value, tuple | dict):
            nodes += _nodes_in(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, Node):
            nodes.append(value)
    return nodes
