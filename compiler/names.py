"""The study's one scope: each name's meaning, worked out when it is first needed."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from ..dsl import syntax
from ..dsl.diagnostics import Span, StudyError, did_you_mean, refusal
from . import habits
from .faults import UnboundName
from .meanings import Meaning, Tabled, mismatch
from .nodes import constant
from .plan import Index, Node, Value
from .program import Definition, Program
from .timing import Clock

BUILT_IN = {"true": constant(True), "false": constant(False), "pi": constant(math.pi)}
ROLES = ("time", "end", "code", "value")


class Names:
    def __init__(self, program: Program, work_out: Callable[[syntax.Expression], Meaning]) -> None:
        self.program = program
        self.used: set[Definition] = set()
        self.used_as_condition: set[Definition] = set()
        self.spans: dict[Node, list[Span]] = defaultdict(list)  # wherever a node was written
        self._work_out = work_out
        self._meanings: dict[Definition, Meaning | StudyError] = {}
        self._underway: list[Definition] = []

    def meaning(self, name: str, span: Span) -> Meaning:
        if definition := self.program.definitions.get(name):
            self.used.add(definition)
            meaning = self.defined(definition)
            return self._index(meaning, definition) if name == "index" else meaning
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

    def has(self, name: str) -> bool:
        return name in self.program.definitions or name in self._patient_columns

    def time(self, name: str, span: Span) -> Value | None:
        """`birth`, `death` or `follow_up`, if the study has it. A flag column called `death` is no such time."""
        if not self.has(name):
            return None
        meaning = self.meaning(name, span)
        if isinstance(meaning, Value) and meaning.type.is_time:
            return meaning
        if name == "follow_up" and (definition := self.program.definitions.get(name)):
            raise mismatch("a time for `follow_up`", meaning, definition.expression.span)
        return None

    def clock(self) -> Clock | None:
        """What is known about the index; nothing while the index itself is being worked out."""
        index = self.program.definitions.get("index")
        if index is None or index in self._underway:
            return None
        self._index(self.defined(index), index)
        return self._clock

    def defined(self, definition: Definition) -> Meaning:
        if definition not in self._meanings:
            if definition in self._underway:
                raise self._circle(definition)
            self._underway.append(definition)
            try:
                self._meanings[definition] = self._work_out(definition.expression)
            except StudyError as error:
                self._meanings[definition] = error
            except RecursionError:
                message = f"`{definition.name}` is nested too deeply"
                self._meanings[definition] = refusal(message, "write it more simply", span=definition.span)
            finally:
                self._underway.pop()
        if isinstance(meaning := self._meanings[definition], StudyError):
            raise meaning.with_traceback(None)
        return meaning

    def unbound(self, name: str, span: Span, columns: tuple[str, ...] = ()) -> UnboundName:
        known = [*columns, *self.program.definitions, *self._patient_columns, *BUILT_IN]
        hint = habits.NAMES.get(name) or did_you_mean(name, known)
        if columns:
            hints = hint, f"this stream's columns are {', '.join(columns)}"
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
        return Clock(self.defined(self.program.definitions["index"]))

    def _index(self, meaning: Meaning, definition: Definition) -> Index:
        if not (isinstance(meaning, Value) and meaning.type.is_time):
            hint = "for example index = first(stream)$time, a date column, or 2020-01-01"
            raise mismatch("a time for `index`", meaning, definition.expression.span, hint)
        return Index(type=meaning.type)

    @cached_property
    def _patient_columns(self) -> dict[str, list[Definition]]:
        """Found from the text alone, so that a fault in one table does not hide the other names."""
        tables: dict[str, list[Definition]] = {}
        for definition in self.program.definitions.values():
            if isinstance(call := definition.expression, syntax.Call) and call.function.name == "table":
                for name in {a.keyword.name for a in call.arguments if a.keyword} - {"id", "with"}:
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
