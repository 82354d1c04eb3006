"""The `tests` block."""

from typing import TYPE_CHECKING

from ...dsl import syntax
from ...dsl.diagnostics import Span, did_you_mean, refusal
from ..faults import each
from ..meanings import Items, Moments, Series, Streamed, Tabled, described, mismatch
from ..nodes import nothing
from ..plan import (
    Column,
    Constant,
    EventColumn,
    Events,
    Expectation,
    FlagOutcome,
    InventedPatient,
    InventedRow,
    PatientColumn,
    Table,
    TimeOutcome,
    Type,
    Value,
)
from .kinds import Syntax, fixed
from .table import Site, function

if TYPE_CHECKING:
    from ..scope import Scope

Entries = dict[str, tuple[syntax.Name, syntax.Expression]]

_HIERARCHY = "concept_ancestor"
_RELATIVES = {name: Column(header=name, type=Type.NUMBER) for name in ("ancestor_concept_id", "descendant_concept_id")}
_OF_OUTCOMES = {"time": (Type.NUMBER, Type.DURATION), "event": (Type.NUMBER, Type.FLAG)}


@function()
def given(site: Site, /, *, expect: Syntax, **tables: Syntax) -> InventedPatient:
    """In `tests`: one invented patient. Each table takes a row, `[column = value, ...]`, or a list of rows. Tables that
    are left out are empty, and columns that are left out are missing. `expect` lists `included`, `index` and any
    values by name, with `missing` for a missing one. Where the index repeats, `index` chooses the row, and `expect` may
    be a list of such lists."""
    scope = site.scope
    names = [argument.keyword for argument in site.call.arguments if argument.keyword]
    parts = each(
        names,
        lambda name: _rows(scope, name, tables[name.name]) if name.name in tables else _expectations(scope, expect),
    )
    found = [item for part in parts for item in part]
    return InventedPatient(
        rows=tuple(item for item in found if isinstance(item, InventedRow)),
        expectations=tuple(item for item in found if isinstance(item, Expectation)),
    )


def tests_of(scope: "Scope") -> tuple[InventedPatient, ...]:
    program, tests = scope.names.program, []
    for name, binding in program.tests.items():
        with program.faults.noting():
            if not isinstance(test := scope.meaning(binding.value), InventedPatient):
                raise mismatch("a test", test, binding.value.span, "write given(patients = [...], expect = [...])")
            tests.append(test.replace(name=name, label=binding.label))
    return tuple(tests)


def _rows(scope: "Scope", name: syntax.Name, written: syntax.Expression) -> list[InventedRow]:
    lists = _lists(scope, written)
    if name.name == _HIERARCHY and not scope.names.has(_HIERARCHY):
        return each(lists, lambda entries: _row(scope, _HIERARCHY, _RELATIVES, entries))
    table = scope.meaning(name)
    if not (isinstance(table, Tabled | Streamed) and isinstance(node := table.node, Table | Events)):
        raise mismatch("a table as `data` declares it", table, name.span, "give rows to the table that it comes from")
    if isinstance(table, Tabled) and len(lists) > 1:
        raise refusal(f"`{name.name}` has one row per patient", "write a test for each patient", span=written.span)
    columns = {
        column: value.column if isinstance(value, PatientColumn | EventColumn) else getattr(node, column)
        for column, value in table.columns.items()
    }
    rows = each(lists, lambda entries: _row(scope, node.source.name, columns, entries))
    needs_time = isinstance(node, Events) and not (node.undated_are_static or node.source.joins)
    if needs_time and any("time" not in entries for entries in lists):
        message = f"a row of `{name.name}` has no `time`, and so is left out"
        scope.names.program.faults.warn(message, "give it one, or write time = missing", span=name.span)
    return rows


def _row(scope: "Scope", source: str, columns: dict[str, Column], entries: Entries) -> InventedRow:
    def cell(entry: tuple[syntax.Name, syntax.Expression]) -> tuple[str, Constant]:
        name, written = entry
        if (column := columns.get(name.name)) is None:
            near = "a test is one patient, who needs no id" if name.name == "id" else did_you_mean(name.name, columns)
            hint = f"its columns are {', '.join(columns)}"
            raise refusal(f"there is no column `{name.name}`", near, hint, span=name.span)
        return column.header, _constant(scope, written, column.type)

    return InventedRow(source=source, cells=dict(each(entries.values(), cell)))


def _expectations(scope: "Scope", written: syntax.Expression) -> list[Expectation]:
    lists = _lists(scope, written) or [{}]
    return [one for some in each(lists, lambda entries: _of_one_row(scope, entries, written.span)) for one in some]


def _of_one_row(scope: "Scope", entries: Entries, span: Span) -> list[Expectation]:
    index = scope.names.program.definitions.get("index")
    repeats = index is not None and isinstance(scope.names.defined(index), Moments | Series)
    found = [one for some in each(entries.values(), lambda entry: _expected(scope, *entry)) for one in some]
    if repeats:
        at = next((one.value for one in found if one.part == "index" and one.value.value is not None), None)
        if at is None and any(one.part != "included" for one in found):
            hint = "choose the row by its time: expect = [index = 2020-01-06, ...]"
            raise refusal("the index repeats, so a patient has several rows", hint, span=span)
        found = [one.replace(at=at) for one in found if one.part != "index"]
    if not found:
        raise refusal("this test expects nothing", "add a value, or included = true", span=span)
    return found


def _expected(scope: "Scope", name: syntax.Name, written: syntax.Expression) -> list[Expectation]:
    names, (stem, _, part) = scope.names, name.name.rpartition("_")
    if name.name == "included":
        return [Expectation(name=name.name, part="included", value=fixed("a flag", Type.FLAG).read(scope, written))]
    outcome = names.meaning(stem, name.span) if names.has(stem) and not names.has(name.name) else None
    if (part == "time" or part == "event") and isinstance(outcome, TimeOutcome):
        value = _constant(scope, written, *_OF_OUTCOMES[part])
        return [Expectation(name=name.name, part=part, node=outcome, value=value)]
    node = scope.meaning(name)
    if isinstance(node, FlagOutcome):
        return [Expectation(name=name.name, part="value", node=node, value=_constant(scope, written, Type.FLAG))]
    if not isinstance(node, Value):
        timed = f"write {name.name}_time and {name.name}_event" if isinstance(node, TimeOutcome) else ""
        raise mismatch("the name of a value", node, name.span, timed or "give a summary of it a name, and expect that")
    if node.families:
        return _members(scope, name, written)
    value = _constant(scope, written, node.type)
    return [Expectation(name=name.name, part="index" if name.name == "index" else "value", node=node, value=value)]


def _members(scope: "Scope", family: syntax.Name, written: syntax.Expression) -> list[Expectation]:
    if not isinstance(written, syntax.List) or not written.items:
        hint = f'list the members: {family.name} = ["a member" = 1]'
        raise refusal(f"`{family.name}` is a family", hint, span=written.span)
    found = []
    for name, value in _entries(scope, written).values():
        arguments = syntax.Argument(None, family), syntax.Argument(None, syntax.Text(name.span, name.name))
        member: Value = scope.meaning(syntax.Call(name.span, syntax.Name(name.span, "member"), arguments))
        expected = _constant(scope, value, member.type)
        found.append(Expectation(name=f"{family.name}[{name.name}]", part="value", node=member, value=expected))
    return found


def _constant(scope: "Scope", written: syntax.Expression, kind: Type, *others: Type) -> Constant:
    if isinstance(written, syntax.Name) and written.name in ("missing", "NA"):
        return nothing(kind)
    midnight = [Type.DATE] if kind is Type.DATETIME else []
    hint = 'put it in "quotes"' if kind is Type.TEXT else f"write {described(nothing(kind))}, or missing"
    return fixed(described(nothing(kind)), kind, *others, *midnight, hint=hint).read(scope, written)


def _lists(scope: "Scope", written: syntax.Expression) -> list[Entries]:
    """One list of named values, or a list of such lists."""
    items = _items(scope, written)
    if any(item.keyword for item in items):
        return [_entries(scope, written)]
    return each(items, lambda item: _entries(scope, item.value))


def _entries(scope: "Scope", written: syntax.Expression) -> Entries:
    entries: Entries = {}
    for item in _items(scope, written):
        if item.keyword is None:
            raise refusal("this value needs a name", "write name = value", span=item.value.span)
        if item.keyword.name in entries:
            raise refusal(f"`{item.keyword.name}` is given twice", "remove one", span=item.keyword.span)
        entries[item.keyword.name] = item.keyword, item.value
    return entries


def _items(scope: "Scope", written: syntax.Expression) -> tuple[syntax.Argument, ...]:
    if not isinstance(meaning := scope.meaning(written), Items):
        raise mismatch("a list of named values", meaning, written.span, "write [name = value, ...]")
    return meaning.items
