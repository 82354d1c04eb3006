"""Values for one patient at one index."""

import itertools
import math
import statistics
from dataclasses import dataclass, field
from fractions import Fraction

from naive_streams import cell, events_of
from naive_values import apply, in_list, present, spelt
from prespec.compiler.plan import (
    YEAR,
    Ancestors,
    Call,
    Constant,
    EventColumn,
    Factor,
    Index,
    Matches,
    Merged,
    PatientColumn,
    Reduce,
    Role,
    Shorthand,
    Summary,
)

SUMMARIES = {
    "sum": math.fsum,
    "n_distinct": lambda values: len(set(values)),
    "mean": lambda values: statistics.fmean(values) if values else None,
    "min": lambda values: min(values, default=None),
    "max": lambda values: max(values, default=None),
    "median": lambda values: statistics.median(values) if values else None,
    "sd": lambda values: statistics.stdev(values) if len(values) > 1 else None,
}


@dataclass(frozen=True)
class Members:
    """A family at one row."""

    values: dict  # by name, for the members that have an event
    otherwise: object

    def __getitem__(self, name):
        return self.values.get(name, self.otherwise)


@dataclass(frozen=True)
class Row:
    records: dict  # this patient's rows of each table, as dicts
    index: float | None = None
    _streams: dict = field(default_factory=dict)

    def events(self, stream):
        if stream not in self._streams:
            self._streams[stream] = events_of(self, stream)
        return self._streams[stream]

    def feature(self, node):
        if not node.families:
            return self.value(node)
        names = {name for part in node.families for e in self.events(part.stream) for name in self._members(part, e)}
        return Members({name: self.value(node, member=name) for name in names}, self.value(node))

    def value(self, node, event=None, member=None):
        match node:
            case Constant():
                return node.value
            case Index():
                return self.index
            case PatientColumn():
                records = self.records[node.table.source.name]
                return cell(records[0], node.column) if records else None
            case Role():
                return event.roles.get(node.name)
            case EventColumn():
                return None if node.column.known == "end" and not event.ended else cell(event.record, node.column)
            case Merged():
                number, original = event.branch
                return self.value(node.branches[number], original)
            case Summary():
                return self._reduce(node.function, node.value, event.summarises[node.over])
            case Shorthand():
                return self.value(node.value, event, member)
            case Call():
                return apply(node, [self.value(argument, event, member) for argument in node.arguments])
            case Matches():
                code = self.value(node.value, event)
                system = node.system and self.value(node.system, event)
                return None if code is None else in_list(code, node.codes, system, self._ancestors(code))
            case Factor():
                value = self.value(node.value, event)
                return None if value is None else spelt(value)
            case Reduce():
                events = [e for e in self.events(node.stream) if not node.by or member in self._members(node, e)]
                return self._reduce(node.function, node.value, events, node.average_ties)
        raise NotImplementedError(type(node))

    def _ancestors(self, code):
        links = self.records.get("concept_ancestor", [])
        return {code} | {
            str(link["ancestor_concept_id"]) for link in links if str(link["descendant_concept_id"]) == code
        }

    def _members(self, family, event):
        def texts(key):
            if isinstance(key, Ancestors):
                return present(self._ancestors(self.value(key.value, event)))
            return present([self.value(key, event)])

        return [", ".join(combination) for combination in itertools.product(*map(texts, family.by))]

    def _reduce(self, function, column, events, average_ties=False):
        if function == "any":
            return len(events) > 0
        if function == "count":
            return len(events)
        if function == "slope":
            return _slope([(event.roles["time"], self.value(column, event)) for event in events])
        if function in SUMMARIES:
            return SUMMARIES[function](present(self.value(column, event) for event in events))
        if not events:
            return None

        def order(event):
            keys = event.position, event.roles.get("code"), event.roles.get("value"), self.value(column, event)
            return [(key is not None, key) for key in keys]

        chosen = {"first": min, "last": max}[function](events, key=order)
        if average_ties:
            return self._reduce("mean", column, [event for event in events if event.position == chosen.position])
        return self.value(column, chosen)


def _slope(points):
    points = [(Fraction(x) / Fraction(YEAR), Fraction(y)) for x, y in points if x is not None and y is not None]
    if len({x for x, _ in points}) < 2:
        return None
    centre = sum(x for x, _ in points) / len(points)
    return float(sum((x - centre) * y for x, y in points) / sum((x - centre) ** 2 for x, _ in points))
