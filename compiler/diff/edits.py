"""Where two nodes differ, as near to the leaves as a reader can follow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..english.outcomes import horizon
from ..plan import CodeList, Constant, Filter, Model, Node, Outcome, Plan, Step, Stream, TimeOutcome, Value, walk

Kind = Literal["part", "codes", "window", "conditions", "terms", "option", "horizons"]


@dataclass(frozen=True)
class Edit:
    """`before` and `after` are: a part's or list's nodes; starts and ends; the items that left and came; values."""

    kind: Kind
    before: Any
    after: Any
    option: str = ""
    owner: str | None = None  # the definition that it lies in


Edits = tuple[Edit, ...]


class Comparison:
    def __init__(self, old: Plan, new: Plan) -> None:
        self._old_names, self._new_names = _names(old), _names(new)
        self._found: dict[tuple[Node, Node], Edits] = {}
        renewed = {name: node for node, names in self._new_names.items() for name in names}
        self._successors = {
            node: renewed[name]
            for node, names in self._old_names.items()
            for name in names
            if renewed.get(name, node) != node and not isinstance(node, Constant)
        }

    def edits(self, old: Node, new: Node, owner: str) -> Edits:
        """Between two versions of a definition. Those that lie in a definition that it uses have that as owner."""
        return _owned(self._within(old, new), owner) if old != new else ()

    def _between(self, old: Node, new: Node) -> Edits:
        if old == new:
            return ()
        shared = (name for name in self._old_names.get(old, ()) if name in self._new_names.get(new, ()))
        return _owned(self._within(old, new), next(shared, None))

    def _within(self, old: Node, new: Node) -> Edits:
        if (old, new) not in self._found:
            self._found[old, new] = tuple(dict.fromkeys(self._differences(old, new)))
        return self._found[old, new]

    def _differences(self, old: Node, new: Node) -> Iterable[Edit]:
        if isinstance(old, CodeList) and isinstance(new, CodeList):
            return [Edit("codes", old, new)]
        if isinstance(old, Filter) != isinstance(new, Filter) and _are_streams(old, new):
            old, new = (
                node if isinstance(node, Filter) else Filter.model_validate({"stream": node}) for node in (old, new)
            )
        if type(old) is not type(new) or getattr(old, "kind", None) != getattr(new, "kind", None):
            return self._replaced(old, new)
        if isinstance(old, TimeOutcome) and isinstance(new, TimeOutcome) and old.at != new.at:
            aligned = old.replace(at=new.at)
            return [
                Edit("horizons", _horizons(old), _horizons(new)),
                *(self._within(aligned, new) if aligned != new else ()),
            ]
        if isinstance(old, Filter) and isinstance(new, Filter):
            found = list(self._in_filter(old, new))
        elif isinstance(old, Step) and isinstance(new, Step):
            found = list(self._in_step(old, new))
        else:
            found = self._in_fields(old, new)
        # A constant, a column or a variable says little on its own: what holds it is the part that changed.
        if not found or any(edit.kind == "part" and not edit.owner and not _is_readable(edit.after) for edit in found):
            return self._replaced(old, new)
        return found

    def _replaced(self, old: Node, new: Node) -> list[Edit]:
        """With the changes of the definitions that both use."""
        kept = set(walk(new.children))
        used = (part for part in walk(old.children) if self._successors.get(part) in kept)
        return [
            Edit("part", old, new),
            *(edit for part in used for edit in self._between(part, self._successors[part])),
        ]

    def _in_fields(self, old: Node, new: Node) -> list[Edit]:
        """Nothing, if they differ in more than their parts."""
        before, after, found = old.stated(), new.stated(), []
        for field in before | after:
            pairs = self._aligned(before.get(field), after.get(field))
            if pairs is None:
                return []
            found += [edit for pair in pairs for edit in self._between(*pair)]
        return found

    def _aligned(self, old: Any, new: Any) -> list[tuple[Node, Node]] | None:
        """The parts that stand for each other, if nothing else differs."""
        if old == new:
            return []
        if isinstance(old, Node) and isinstance(new, Node):
            return [(old, new)]
        if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
            old, new = tuple(old.values()), tuple(new[key] for key in old)
        if not (isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new)):
            return None
        if all(isinstance(item, Node) for item in old + new):
            pairs, left, came = self._paired(old, new)
            if len(pairs) == sum(item not in new for item in old) > 0 and not (left or came):
                return pairs
        parts = [self._aligned(*pair) for pair in zip(old, new, strict=True)]
        return None if None in parts else [pair for part in parts for pair in part or ()]

    def _paired(
        self, old: Sequence[Node], new: Sequence[Node]
    ) -> tuple[list[tuple[Node, Node]], list[Node], list[Node]]:
        """Of two sets: the items that changed, those that left and those that came."""
        shared = set(old) & set(new)
        candidates: dict[Any, list[Node]] = defaultdict(list)
        for item in new:
            if item not in shared:
                candidates[_outline(item, self._new_names)].append(item)
        pairs, left = [], []
        for item in old:
            if item not in shared:
                alike = candidates[_outline(item, self._old_names)]
                pairs.append((item, alike.pop(0))) if alike else left.append(item)
        return pairs, left, [item for items in candidates.values() for item in items]

    def _in_set(self, kind: Kind, old: Sequence[Node], new: Sequence[Node]) -> Iterator[Edit]:
        pairs, left, came = self._paired(old, new)
        for before, after in pairs:
            edits = self._between(before, after)
            yield from (edit for edit in edits if edit.owner or edit.kind != "part" or _is_readable(edit.after))
            if any(not edit.owner and edit.kind == "part" and not _is_readable(edit.after) for edit in edits):
                left.append(before)
                came.append(after)
        if left or came:
            yield Edit(kind, tuple(left), tuple(came))

    def _in_filter(self, old: Filter, new: Filter) -> Iterator[Edit]:
        yield from self._between(old.stream, new.stream)
        yield from self._in_set("conditions", old.conditions, new.conditions)
        bounds = [*self._in_set("window", old.starts, new.starts), *self._in_set("window", old.ends, new.ends)]
        yield from (edit for edit in bounds if edit.owner)
        if not all(edit.owner for edit in bounds):
            yield Edit("window", (old.starts, old.ends), (new.starts, new.ends))

    def _in_step(self, old: Step, new: Step) -> Iterator[Edit]:
        before, after = old.stated() | old.options, new.stated() | new.options
        if isinstance(old, Model) and isinstance(new, Model):
            yield from self._in_set("terms", old.terms, new.terms)
        for option in (name for name in before | after if name not in ("kind", "options", "terms")):
            was, now = before.get(option), after.get(option)
            pairs = self._aligned(was, now)
            edits = [edit for pair in pairs or () for edit in self._between(*pair)]
            yield from (edit for edit in edits if edit.owner)
            if pairs is None or not all(edit.owner for edit in edits):
                yield Edit("option", was, now, option)


def _horizons(outcome: TimeOutcome) -> tuple[str, ...]:
    return tuple(horizon(outcome, time) for time in outcome.at)


def _owned(edits: Edits, owner: str | None) -> Edits:
    return tuple(edit if edit.owner or not owner else replace(edit, owner=owner) for edit in edits)


def _names(plan: Plan) -> dict[Node, list[str]]:
    names: dict[Node, list[str]] = defaultdict(list)
    for named in (*plan.results, *plan.definitions):
        names[named.node].append(named.name)
    return dict(names)


def _outline(node: Node, names: dict[Node, list[str]], depth: int = 4) -> Any:
    """What stays the same when a part is edited: its name, or its shape without its constants."""
    if node in names and not isinstance(node, Constant):
        return names[node][0]
    parts = sorted(repr(_outline(child, names, depth - 1)) for child in node.children) if depth else []
    return "codes" if isinstance(node, CodeList) else (type(node).__name__, getattr(node, "function", ""), *parts)


def _are_streams(*nodes: Node) -> bool:
    return all(isinstance(node, Stream) for node in nodes)


def _is_readable(node: Node) -> bool:
    return isinstance(node, Outcome | Step | Stream) or (isinstance(node, Value) and bool(node.operands))
