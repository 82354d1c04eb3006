"""What a plan says of each column that it reads: the constants beside it, and what it is for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ....compiler import plan as p
from ....compiler.functions import REDUCERS
from ....compiler.plan import DAY, Call, Column, Constant, Events, Node, Stream, Table, Type, Value
from .codes import examples, icd_version

Slot = tuple[str, str]  # a source and a header
# What a kind of event is for. Of several, the first counts.
Purpose = Literal["birth", "death", "index", "measured", "outcome", "needed", "barred", "plain"]
_PASSING = ("coalesce", "pmin", "pmax", "earliest", "latest", "abs", "round", "floor", "date", "prefix", "if_else")
_ARITHMETIC = ("add", "subtract", "multiply", "divide", "shift")


@dataclass
class Clue:
    # Texts that serve one condition, with their ICD version, and what those conditions are for.
    groups: dict[tuple[tuple[str, ...], int], set[Purpose]] = field(default_factory=lambda: defaultdict(set))
    levels: tuple[str, ...] = ()  # if any, nothing else is allowed
    prefix: str = ""
    equal: set[float] = field(default_factory=set)
    near: set[float] = field(default_factory=set)
    uses: set[str] = field(default_factory=set)


class Clues:
    def __init__(self, plan: p.Plan) -> None:
        self.columns: dict[str, dict[str, Column]] = defaultdict(dict)
        self.of: dict[Slot, Clue] = defaultdict(Clue)
        self.ages: set[float] = set()
        self.has_age_rule = False
        self._birth = next((named.node for named in plan.definitions if named.name == "birth"), None)
        self._seen: set[tuple[Node, Stream | None, Purpose]] = set()
        self.index = plan.cohort.index
        variants = [variant.plan for analysis in plan.analyses for variant in analysis.variants]
        for one in (plan, *variants):
            self._read(one)
        self.nodes = p.in_hash_order(node for node, _, _ in self._seen)
        self.tables = [node for node in self.nodes if isinstance(node, Table | Events)]

    def constants(self, *types: Type) -> list[float]:
        found = (node.value for node in self.nodes if isinstance(node, Constant) and node.type in types)
        return sorted({value for value in found if isinstance(value, float)})

    def horizons(self) -> list[float]:
        """The lengths over which outcomes are watched, in seconds."""
        timed = [node for node in self.nodes if isinstance(node, p.TimeOutcome)]
        days = [day for node in timed for day in (*node.at, node.until) if day]
        closes = p.walk(node.closes for node in self.nodes if isinstance(node, p.Occurs))
        lengths = [node.value for node in closes if isinstance(node, Constant) and node.type is Type.DURATION]
        return sorted({day * DAY for day in days} | {x for x in lengths if isinstance(x, float) and x > 0})

    def _read(self, plan: p.Plan) -> None:
        cohort, report = plan.cohort, plan.report
        settings: list[tuple[str, Value | None, Purpose]] = [
            ("index", cohort.index, "index"),
            ("death", cohort.death, "death"),
            ("follow_up", cohort.follow_up, "measured"),
        ]
        for use, value, purpose in settings:
            if value:
                self._visit(value, None, purpose)
                self._mark(value, None, use)
        for labelled in cohort.rules:
            if not labelled.automatic:
                self._visit(labelled.rule, None, "needed" if labelled.rule.include else "barred")
        named = (*plan.results, *report.table_one, *filter(None, [report.table_one_by]))
        for node in (*cohort.population, *(one.node for one in named)):
            self._visit(node, None, "plain")

    def _visit(self, node: Node, stream: Stream | None, purpose: Purpose) -> None:
        if isinstance(node, Value) and not node.per_event:
            stream = None
        if isinstance(node, Value) and node.type.is_time and node == self._birth:
            purpose = "birth"
            self._mark(node, None, "birth")
        if (node, stream, purpose) in self._seen:
            return
        self._seen.add((node, stream, purpose))
        if isinstance(node, p.Reduce) and node.value and not node.value.type.is_time and purpose != "death":
            purpose = "measured"  # without an event, it would be missing
        elif isinstance(node, p.Outcome):
            purpose = "outcome"
        self._note(node, stream, purpose)
        inner = node.over.stream if isinstance(node, p.Summary) else getattr(node, "stream", stream)
        for child in node.children:
            is_birth = isinstance(node, Call) and node.function == "age" and child == node.arguments[0]
            self._visit(child, inner, "birth" if is_birth else purpose)

    def _note(self, node: Node, stream: Stream | None, purpose: Purpose) -> None:
        match node:
            case Table() | Events():
                for column in node.children:
                    if isinstance(column, Column):
                        self._declare(node.source.name, column)
                self.columns.setdefault(node.source.name, {})
            case p.PatientColumn() | p.EventColumn():
                for source, _ in origins(node, stream):
                    self._declare(source, node.column)
            case p.Filter() if purpose in ("birth", "death") and node.conditions:
                for table in _tables(node):
                    self.of[table.source.name, table.time.header].uses.add("mixed")
            case p.Matches():
                for clue in self._clues(node.value, stream):
                    if found := examples(node.codes):
                        clue.groups[tuple(found), icd_version(node.codes)].add(purpose)
            case p.Factor():
                for clue in self._clues(node.value, stream):
                    clue.uses.add("factor")
                    clue.levels = node.levels or clue.levels
                if node.reference:
                    self._compare(node.value, node.reference, stream, "plain", exact=True)
            case p.Variable(knots=tuple() as knots):
                for knot in knots:
                    self._compare(node.value, knot, stream, purpose, exact=False)
            case p.Surv():
                self._mark(node.time, None, "follow_up")
                for clue in self._clues(node.time, None):
                    clue.near.update(filter(None, (*node.at, node.until)))
            case p.TimeTo(events=Value() as time) | p.Occurs(events=Value() as time):
                self._mark(time, None, "outcome")
            case p.Validation(kind="split"):
                for clue in (c for part in node.children if isinstance(part, Value) for c in self._clues(part, None)):
                    clue.levels = ("train", "train", "train", "tune", "test")
            case Call():
                self._call(node, stream, purpose)

    def _call(self, call: Call, stream: Stream | None, purpose: Purpose) -> None:
        first = call.arguments[0]
        constants = [a.value for a in call.arguments if isinstance(a, Constant) and a.value is not None]
        if call.function in ("eq", "ne", "in", "lt", "le", "cut", "pmin", "pmax"):
            for value in call.arguments:
                for constant in constants:
                    self._compare(value, constant, stream, purpose, exact=call.function in ("eq", "ne", "in"))
        elif call.function in ("log", "sqrt", "missing", "age"):
            self._mark(first, stream, {"sqrt": "log", "age": "birth"}.get(call.function, call.function))
        elif call.function == "strip":
            for clue in self._clues(first, stream):
                clue.prefix = str(constants[0])
        elif call.function == "make_date":
            for part, use in zip(call.arguments, ("year", "month", "day"), strict=True):
                self._mark(part, stream, f"birth_{use}" if (purpose, use) == ("birth", "year") else use)

    def _compare(self, value: Value, to: float | str, stream: Stream | None, purpose: Purpose, exact: bool) -> None:
        if isinstance(to, str):
            if isinstance(value, Call) and value.function == "strip" and isinstance(value.arguments[1], Constant):
                value, to = value.arguments[0], f"{value.arguments[1].value}{to}"
            for clue in self._clues(value, stream):
                clue.groups[(to,), 10].add(purpose)
        elif isinstance(value, p.Shorthand):
            self._compare(value.value, to, stream, purpose, exact)
        elif isinstance(value, Call) and value.function == "age":
            self.ages.add(to)
            self.has_age_rule |= purpose in ("needed", "barred")
        elif isinstance(value, Call) and value.function in _ARITHMETIC:
            if solved := _solved(value, to):
                self._compare(*solved, stream, purpose, exact)
        elif value.type is Type.NUMBER:
            for clue in self._clues(value, stream):
                (clue.equal if exact else clue.near).add(to)

    def _declare(self, source: str, column: Column) -> None:
        """A column that is read in two ways is written in the stricter."""
        known = self.columns[source].get(column.header)
        if not known or known.type is Type.TEXT or (known.type, column.type) == (Type.DATE, Type.DATETIME):
            self.columns[source][column.header] = column

    def _mark(self, value: Value, stream: Stream | None, use: str) -> None:
        for clue in self._clues(value, stream):
            clue.uses.add(use)

    def _clues(self, value: Value, stream: Stream | None) -> list[Clue]:
        return [self.of[slot] for slot in origins(value, stream)]


def origins(value: Value, stream: Stream | None) -> Iterator[Slot]:
    """The columns whose cells become the value."""
    match value:
        case p.PatientColumn():
            yield value.table.source.name, value.column.header
        case p.Role() | p.EventColumn():
            for table in _tables(stream):
                if column := getattr(table, value.name) if isinstance(value, p.Role) else value.column:
                    yield table.source.name, column.header
        case p.Reduce(value=Value() as inner) | p.Each(value=inner):
            if isinstance(value, p.Each) or REDUCERS[value.function].like_its_values:
                yield from origins(inner, value.stream)
        case p.Summary(value=Value() as inner):
            yield from origins(inner, value.over.stream)
        case p.Every():
            yield from origins(value.start, stream)
        case p.Factor() | p.Shorthand():
            yield from origins(value.value, stream)
        case Call() if value.function not in (*_PASSING, *_ARITHMETIC):
            pass
        case Call() | p.Merged():
            for operand in value.operands:
                if operand.type is not Type.FLAG:
                    yield from origins(operand, stream)


def _tables(stream: Stream | None) -> list[Events]:
    beneath = p.walk([stream] if stream else [], lambda node: isinstance(node, Stream))
    return [node for node in beneath if isinstance(node, Events)]


def _solved(call: Call, result: float) -> tuple[Value, float] | None:
    """The operand that is not a constant, and what it must be for the call to give the result."""
    left, right = call.arguments[0], call.arguments[-1]
    if isinstance(left, Constant) and call.function in ("add", "multiply"):
        left, right = right, left
    if not (isinstance(right, Constant) and isinstance(by := right.value, float) and by):
        return None
    inverse = {"add": result - by, "subtract": result + by, "multiply": result / by, "divide": result * by}
    return (left, inverse[call.function]) if call.function in inverse else None
