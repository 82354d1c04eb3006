"""What an editor asks about a study, which may be unsaved and have errors."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from ..dsl import syntax
from ..dsl.cursor import Cursor
from ..dsl.diagnostics import Diagnostic, Document, Span, StudyError
from ..dsl.literals import text_of
from .assembly import assemble
from .english import English
from .english.wording import sentence
from .faults import Faults
from .functions import FUNCTIONS
from .functions.table import Parameter
from .meanings import Event, Meaning, Series, Streamed, Tabled, described, node_of
from .names import BUILT_IN, ROLES
from .plan import Analysis, Node, Plan, Value
from .program import BLOCKS, Definition, Program, beside, shipped_studies
from .reference import manual_entry
from .scope import Scope
from .settings import SETTINGS
from .waivers import KINDS, cause_and_repair, knowledge_of

_COHORT_WORDS = ("include", "exclude", "index", "follow_up", "same_day")


class Suggestion(NamedTuple):
    text: str
    kind: Literal["keyword", "option", "column", "name", "function"]
    detail: str = ""
    manual: str = ""


class Draft:
    """One state of a study's text."""

    def __init__(self, document: Document, unsaved: Mapping[Path, str]) -> None:
        self.document, self.unsaved = document, unsaved

    def diagnostics(self) -> list[Diagnostic]:
        """What `check` would say."""
        program = Program(Faults(), unsaved=self.unsaved)
        with program.faults.noting():
            program.take_in(self.document)
            assemble(Scope.of(program))
        return program.faults.of("error") + program.faults.of("warning")

    def suggestions(self, cursor: Cursor) -> list[Suggestion]:
        """The likeliest kinds first."""
        if cursor.in_comment or cursor.quoted:
            return []
        brackets = cursor.brackets()
        if cursor.previous == "allow":
            return [Suggestion(kind, "keyword") for kind in KINDS]
        if not brackets and (not cursor.before or cursor.before[-1].ends_value):
            return _openings(cursor.block)
        columns = [Suggestion(name, "column", described(value)) for name, value in self._columns(cursor)[1].items()]
        if cursor.previous == "$":
            return columns
        options = [Suggestion(f"{p.name} = ", "option", p.kind.description) for p in _options(cursor)]
        names = {name.text: name for name in (*self._names(), *columns)}
        functions = [Suggestion(f.name, "function", f.signature(), f.manual) for f in FUNCTIONS.values()]
        return [*options, *sorted(names.values(), key=lambda name: name.kind != "column"), *functions]

    def explanation(self, cursor: Cursor) -> str | None:
        """Of the word at the cursor, in Markdown."""
        name = cursor.word.text
        if cursor.following == "(":
            return manual_entry(FUNCTIONS[name]) if name in FUNCTIONS else None
        if cursor.following == "=" and cursor.brackets():
            return next((f"`{name}`: {p.kind.description}" for p in _options(cursor) if p.name == name), None)
        if not _is_name(cursor):
            return None
        if (column := self._columns(cursor)[1].get(name)) is not None:
            return self._explained(f"`{name}`", column)
        if cursor.previous == "$":
            return None
        definition = self._definition(cursor)
        title = f"`{name}` ({definition.label})" if definition and definition.label else f"`{name}`"
        names = self._scope.names
        with suppress(StudyError):
            return self._explained(title, names.defined(definition) if definition else names.meaning(name, cursor.word))
        english = English(self._plan)  # a condition has no meaning until the plan uses it on a stream
        if definition and (example := names.used_as_condition.get(definition)):
            return f"{title}: a condition on events\n\nFor example: {english.describe(example)}."
        return None

    def origin(self, cursor: Cursor) -> Span | None:
        """Where the name or column at the cursor is defined, or the start of the file that a `use` names."""
        if cursor.quoted and cursor.before[0].kind == "use":
            target = text_of(cursor.quoted.text)
            paths = (beside(cursor.word, target), shipped_studies().get(target))
            return next((Span(Document(str(path), ""), 0, 0) for path in paths if path and path.is_file()), None)
        name = cursor.word.text
        if not _is_name(cursor) or cursor.following == "(" or (cursor.following == "=" and cursor.brackets()):
            return None
        owner, columns = self._columns(cursor)
        if owner and name in columns:
            return next(self._declarations(name, owner, set()), None)
        if cursor.previous == "$":
            return None
        if definition := self._definition(cursor):
            return definition.span
        table = self._scope.names.table_with(name)
        return next(self._declarations(name, syntax.Name(cursor.word, table), set()), None) if table else None

    @cached_property
    def _scope(self) -> Scope:
        program = Program(Faults(), unsaved=self.unsaved, is_draft=True)
        program.take_in(self.document)
        return Scope.of(program)

    @cached_property
    def _plan(self) -> Plan:
        plan, names = assemble(self._scope), self._scope.names
        with suppress(StudyError):  # a faulty rule leaves the plan without its cohort, and the index may yet be sound
            if clock := names.clock():
                return plan.replace(cohort=plan.cohort.replace(index=clock.definition))
        return plan

    def _definition(self, cursor: Cursor) -> Definition | None:
        program, name = self._scope.names.program, cursor.word.text
        is_size = cursor.block == "params" or [token.text for token in cursor.before[:1]] == ["root"]
        return program.size if program.size and is_size and name == program.size.name else program.definitions.get(name)

    def _names(self) -> Iterator[Suggestion]:
        program = self._scope.names.program
        yield from (Suggestion(name, "name") for name in (*BUILT_IN, *ROLES))
        for table in program.definitions.values():
            yield from (Suggestion(name, "name", f"in {table.name}") for name in sorted(program.patient_columns(table)))
        yield from (Suggestion(d.name, "name", d.label or f"in {d.block}") for d in program.definitions.values())

    def _columns(self, cursor: Cursor) -> tuple[syntax.Expression | None, Mapping[str, Value]]:
        """Those that can be named at the cursor, and what they are columns of."""
        owners = [cursor.owner()] if cursor.previous == "$" else [bracket.subject for bracket in cursor.brackets()]
        for owner in filter(None, owners):
            with suppress(StudyError):
                if columns := _columns_of(self._scope.meaning(owner)):
                    return owner, columns
        return None, {}

    def _declarations(self, column: str, owner: syntax.Expression, seen: set[Definition]) -> Iterator[Span]:
        """Where a column is named, from the owner down to its tables."""
        match owner:
            case syntax.Name():
                definition = self._scope.names.program.definitions.get(owner.name)
                while definition in seen:
                    definition = definition and definition.replaces
                if definition:
                    yield from self._declarations(column, definition.expression, seen | {definition})
            case syntax.Call():
                yield from (a.keyword.span for a in owner.arguments if a.keyword and a.keyword.name == column)
                for argument in owner.arguments[:1]:
                    yield from self._declarations(column, argument.value, seen)
            case syntax.Filter(stream=inner) | syntax.Column(owner=inner):
                yield from self._declarations(column, inner, seen)
            case syntax.Binary():
                yield from self._declarations(column, owner.left, seen)
                yield from self._declarations(column, owner.right, seen)

    def _explained(self, title: str, meaning: Meaning) -> str:
        parts = [f"{title}: {described(meaning)}"]
        if isinstance(node := node_of(meaning), Node) and not isinstance(node, Analysis):
            parts.append(sentence(English(self._plan).describe(node)))
        if columns := _columns_of(meaning):
            parts.append("Columns: " + ", ".join(f"`{name}` ({value.type})" for name, value in columns.items()))
        if isinstance(node, Value) and not node.per_event and self._plan.cohort.index:
            parts.append(self._when_known(node))
        return "\n\n".join(parts)

    def _when_known(self, value: Value) -> str:
        plan, names = self._plan, self._scope.names
        if not (leak := knowledge_of(plan, names).granting(filter(None, [plan.cohort.index])).leak(value)):
            return "Known at the index."
        cause, _ = cause_and_repair(leak, plan, names, names.written(value, Span(self.document, 0, 0)))
        return f"Not known at the index: {cause}."


def _columns_of(meaning: Meaning) -> Mapping[str, Value]:
    holder = meaning.stream if isinstance(meaning, Event | Series) else meaning
    return holder.columns if isinstance(holder, Streamed | Tabled) else {}


def _is_name(cursor: Cursor) -> bool:
    """Whether the word can be one of the study's names: blocks and settings are not."""
    is_key = not cursor.before and (cursor.block is None or cursor.block in SETTINGS)
    return bool(cursor.word.text) and not is_key


def _openings(block: str | None) -> list[Suggestion]:
    if block in SETTINGS:
        return [Suggestion(f"{key} = ", "option", kind.description) for key, kind in SETTINGS[block].items()]
    words = (*BLOCKS, "use", "allow") if block is None else _COHORT_WORDS if block == "cohort" else ()
    return [Suggestion(word, "keyword") for word in words]


def _options(cursor: Cursor) -> list[Parameter]:
    """Those of the call around the cursor that are not yet given, if an argument starts here."""
    call = next(iter(cursor.brackets()), None)
    if call is None or call.function not in FUNCTIONS or cursor.previous not in ("(", ","):
        return []
    return [p for p in FUNCTIONS[call.function].parameters if p.nameable and p.name not in call.keywords]
