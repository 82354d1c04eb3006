"""The study's one scope: each name's meaning, worked out when it is first needed."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from ..dsl import syntax
from ..dsl.diagnostics import Span, StudyError, refusal
from . import habits
from .faults import UnboundName
from .meanings import Meaning, Series, Tabled, mismatch, node_of
from .nodes import constant, index_of
from .plan import Filter, Node, Type, Value
from .program import Definition, Program
from .timing import Clock

BUILT_IN = {"true": constant(True), "false": constant(False), "pi": constant(math.pi)}
ROLES = ("time", "end", "code", "value")


class Names:
    def __init__(self, program: Program, work_out: "Callable[[Names, syntax.Expression], Meaning]") -> None:
        self.program = program
        self.used: set[Definition] = set()
        self.used_as_condition: dict[Definition, Filter | None] = {}  # with a stream that it narrows
        self.spans: dict[Node, list[Span]] = defaultdict(list)  # wherever a node was written
        self._work_out = work_out
        self._meanings: dict[Definition, Meaning | StudyError] = {}
        self._underway: list[Definition] = []
        self._assumed: dict[str, Meaning] = {}
        self._elsewhen: dict[Type, Names] = {}

    def assume(self, name: str, meaning: Meaning) -> None:
        """Gives a name a meaning from outside the program."""
        self._assumed[name] = meaning

    def inherit(self, other: "Names", definitions: Iterable[Definition]) -> None:
        """Takes over what has been worked out for another study, of definitions that mean the same in this one."""
        self._meanings |= {d: other._meanings[d] for d in definitions if d in other._meanings}
        self.used_as_condition |= other.used_as_condition
        self.spans = other.spans

    def with_index(self, kind: Type) -> "Names":
        """The same names, with an index of which nothing is known but its type."""
        if kind not in self._elsewhen:
            other = self._elsewhen[kind] = Names(self.program, self._work_out)
            other.used, other.used_as_condition, other.spans = self.used, self.used_as_condition, self.spans
            other._elsewhen = self._elsewhen
            other.assume("index", index_of(kind))
        return self._elsewhen[kind]

    def meaning(self, name: str, span: Span) -> Meaning:
        if name in self._assumed:
            return self._assumed[name]
        if (size := self.program.size) and name == size.name and self._underway and self._underway[-1].name == "root":
            self.used.add(size)
            return self.defined(size)
        if definition := self.program.definitions.get(name):
            if self._underway and (inner := self._underway[-1]).name == name and inner.is_extension:
                definition = inner.replaces or definition
            self.used.add(definition)
            meaning = self.defined(definition)
            return index_of(self._clock.type) if name == "index" else meaning
        if tables := self._patient_columns.get(name):
            tables = [table for table in tables if table.name == "patients"] or tables
            if len(tables) > 1:
                choices = " or ".join(f"{table.name}${name}" for table in tables)
                raise refusal(f"several tables have a column `{name}`", f"write {choices}", span=span)
            self.used.add(tables[0])
            table: Tabled = self.defined(tables[0])
            return table.columns[name]
        if name in BUILT_IN:
            return BUILT_IN[name]
        raise self.unbound(name, span)

    def written(self, node: Node, around: Span) -> Span:
        """Where a node was written: within `around` if it was there, else at its longest, which is its definition."""
        spans = self.spans.get(node, [])
        inside = [s for s in spans if s.document is around.document and around.start <= s.start and s.end <= around.end]
        return max(inside or spans or [around], key=lambda span: span.end - span.start)

    def has(self, name: str) -> bool:
        return name in self.program.definitions or name in self._patient_columns

    def time(self, name: str, span: Span) -> Value | None:
        """`birth`, `death` or `follow_up`, if the study has it. A flag column called `death` is no such time."""
        if not self.has(name):
            return None
        meaning = self.meaning(name, span)
        if isinstance(meaning, Value) and meaning.type.is_time and not meaning.families:
            return meaning
        if name == "follow_up" and (definition := self.program.definitions.get(name)):
            raise mismatch("a time for `follow_up`", meaning, definition.expression.span)
        return None

    def clock(self) -> Clock | None:
        """What is known about the index; nothing while the index itself is being worked out."""
        index = self.program.definitions.get("index")
        return self._clock if "index" in self._assumed or (index and index not in self._underway) else None

    def table_with(self, column: str) -> str | None:
        return next((table.name for table in self._patient_columns.get(column, [])), None)

    def defined(self, definition: Definition) -> Meaning:
        if definition not in self._meanings:
            if definition in self._underway:
                raise self._circle(definition)
            self._underway.append(definition)
            try:
                with self.program.effort.apart():
                    self._meanings[definition] = self._work_out(self, definition.expression)
            except StudyError as error:
                self._meanings[definition] = error
            finally:
                self._underway.pop()
        if isinstance(meaning := self._meanings[definition], StudyError):
            raise meaning.with_traceback(None)
        return meaning

    def worked_out(self) -> list[Meaning]:
        return [meaning for meaning in self._meanings.values() if not isinstance(meaning, StudyError)]

    def unbound(self, name: str, span: Span, columns: tuple[str, ...] = ()) -> UnboundName:
        known = [*columns, *self.program.definitions, *self._patient_columns, *BUILT_IN]
        hint = habits.for_name(name, known)
        if columns:
            hints = hint or f'if it is text, write "{name}"', f"this stream's columns are {', '.join(columns)}"
        elif name in ROLES:
            hints = (f"`{name}` is a column of a stream: use it inside stream[...], or write last(stream)${name}",)
        else:
            hints = (hint or f'define it, or declare it as a column: table(..., {name} = number); text needs "quotes"',)
        return UnboundName(*refusal(f"`{name}` is not defined", *hints, span=span).diagnostics)

    def could_be_condition(self, definition: Definition, error: UnboundName) -> bool:
        """Whether all that a definition lacks is a stream, as a window that nothing uses does."""
        is_flag = isinstance(definition.expression, syntax.Comparison | syntax.Binary | syntax.Unary)
        lacking = {diagnostic.span.text for diagnostic in error.diagnostics if diagnostic.span}
        return is_flag and definition.name not in ("index", "follow_up") and lacking <= set(ROLES)

    @cached_property
    def _clock(self) -> Clock:
        if "index" in self._assumed:
            return Clock(self._assumed["index"])
        definition = self.program.definitions["index"]
        meaning = self.defined(definition)
        meaning = node_of(meaning.moments(definition.expression.span) if isinstance(meaning, Series) else meaning)
        if not (isinstance(meaning, Value) and meaning.type.is_time and not meaning.families):
            hint = "for example index = first(stream)$time, a date column, or 2020-01-01"
            raise mismatch("a time for `index`", meaning, definition.expression.span, hint)
        return Clock(meaning)

    @cached_property
    def _patient_columns(self) -> dict[str, list[Definition]]:
        """Found from the text alone, so that a fault in one table does not hide the other names."""
        tables: dict[str, list[Definition]] = {}
        for definition in self.program.definitions.values():
            for name in self.program.patient_columns(definition):
                tables.setdefault(name, []).append(definition)
        return tables

    def _circle(self, definition: Definition) -> StudyError:
        circle = self._underway[self._underway.index(definition) :]
        path = " needs ".join(f"`{step.name}`" for step in (*circle, definition))
        tables = self._patient_columns.get(definition.name)
        hint = (
            f"for the column of that name, write {tables[0].name}${definition.name}" if tables else "break the circle"
        )
        return refusal(f"`{definition.name}` is defined in terms of itself", hint, span=definition.span, cause=path)
