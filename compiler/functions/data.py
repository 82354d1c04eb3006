"""Declaring tables, and where they are."""

import importlib.util
from pathlib import Path
from typing import Annotated, Any

from ...dsl import syntax
from ...dsl.diagnostics import refusal
from ..meanings import Streamed, Tabled
from ..nodes import constant
from ..plan import Column, EventColumn, Events, Join, PatientColumn, Rates, Role, Source, Synthetic, Table, Type, Value
from .columns import columns_of
from .kinds import Syntax, WordList, Words, choice, instance, number, several
from .table import Site, function

Joins = Annotated[tuple[Join, ...], several(instance("a join", Join, hint='write join("table", by = "column")'))]
_TIMES = (Type.DATE, Type.DATETIME, Type.DURATION)
# What each role may be; a bare column name gives the first.
_EVENT_ROLES: dict[str, tuple[Type, ...]] = {
    "id": (Type.TEXT,),
    "time": _TIMES,
    "end": _TIMES,
    "code": (Type.TEXT,),
    "value": (Type.NUMBER, *Type),
    "system": (Type.TEXT, Type.NUMBER),
    "known": _TIMES,
}
_PATIENT_ROLES: dict[str, tuple[Type, ...]] = {"id": (Type.TEXT,), "birth": _TIMES, "death": (Type.DATE, *Type)}


_RATE_ROLES: dict[str, tuple[Type, ...]] = dict.fromkeys(("age", "rate", "year"), (Type.NUMBER,)) | {
    "sex": (Type.TEXT,)
}


@function()
def table(site: Site, source: Words, /, *, with_: Joins = (), **columns: Syntax) -> Tabled:
    """A table with one row per patient; the one named `patients` lists who exists. Its roles are `id`, `birth` and
    `death`. With no `id`, rows are numbered from 1."""
    return _table(site, Source(name=source.lower(), joins=with_), {}, columns)


@function()
def events(
    site: Site,
    source: Words,
    /,
    *,
    with_: Joins = (),
    undated: Annotated[str, choice("drop", "static")] = "drop",
    **columns: Syntax,
) -> Streamed:
    """A table with any number of rows per patient. Its roles are `id` and `time`, and optionally `end`, `code`,
    `value`, `system` (9 or 10) and `known` (when the row was entered). Rows with no time are left out and counted or,
    if `"static"`, come before every time."""
    if absent := [role for role in ("id", "time") if role not in columns]:
        raise site.refusal(f"`events` needs `{absent[0]}`", f'add {absent[0]} = "the column"')
    return _events(site, Source(name=source.lower(), joins=with_), {}, columns, undated == "static")


@function()
def extend(
    site: Site,
    table: Annotated[Tabled | Streamed, instance("a table", Tabled, Streamed)],
    /,
    *,
    with_: Joins = (),
    **columns: Syntax,
) -> Tabled | Streamed:
    """A table with more columns, or with others in place of its own. It may keep its name, even where a used file
    declares it: `patients = extend(patients, bmi = number)`."""
    node = table.node
    if not isinstance(node, Table | Events):
        raise site.refusal(
            "`extend` takes a table as it was declared", "extend it before filtering it, or use derive()"
        )
    source = node.source.replace(joins=node.source.joins + with_)
    old = {
        name: value.column for name, value in table.columns.items() if isinstance(value, PatientColumn | EventColumn)
    }
    old |= {role: column for role in _EVENT_ROLES if (column := getattr(node, role, None))}
    if isinstance(node, Table):
        return _table(site, source, old, columns)
    if not node.end:  # with one, the study must now say when they are known
        old = {name: column.replace(known=None) for name, column in old.items()}
    return _events(site, source, old, columns, node.undated_are_static)


@function()
def join(site: Site, source: Words, by: WordList) -> Join:
    """After `with =`: lends a table the columns of its parent rows, many to one. The table's own columns come first."""
    if not by:
        raise site.refusal("a join needs a column", 'name it: by = "hadm_id"')
    return Join(name=source.lower(), by=tuple(column.strip().lower() for column in by))


@function()
def rates(
    site: Site, source: Words, /, *, age: Syntax, rate: Syntax, sex: Syntax | None = None, year: Syntax | None = None
) -> Rates:
    """A table of annual rates in a population, by the age at which each band starts."""
    written = {name: column for name, column in {"age": age, "rate": rate, "sex": sex, "year": year}.items() if column}
    declared = columns_of(site.scope, written, _RATE_ROLES)
    _refuse_known(declared, written)
    return Rates(source=Source(name=source.lower()), **declared)


@function()
def synthetic(
    site: Site,
    patients: Annotated[int, number(1, 100_000_000, whole=True)] = 20_000,
    *,
    seed: Annotated[int, number(0, 2**32, whole=True)] = 1,
) -> Synthetic:
    """A `root`: the built-in synthetic health system."""
    return Synthetic(patients=patients, seed=seed)


@function()
def package(site: Site, name: Words, folder: Words) -> Value:
    """A `root`: a folder of public data inside an installed Python package, which is found but never imported."""
    found = importlib.util.find_spec(name) if name.isidentifier() else None
    if not (found and found.submodule_search_locations):
        raise site.refusal(f"the package `{name}` is not installed", f"install it: pip install {name}")
    return constant(str(Path(found.submodule_search_locations[0], folder)))


def _table(site: Site, source: Source, old: dict[str, Column], written: dict[str, syntax.Expression]) -> Tabled:
    declared = old | columns_of(site.scope, written, _PATIENT_ROLES)
    _refuse_known(declared, written)
    node = Table(source=source, id=declared.pop("id", None))
    return Tabled(node, {name: PatientColumn(type=c.type, table=node, column=c) for name, c in declared.items()})


def _refuse_known(declared: dict[str, Column], written: dict[str, syntax.Expression]) -> None:
    if late := next((name for name in written if declared[name].known), None):
        raise refusal("`known` is for the columns of events", "remove it", span=written[late].span)


def _events(
    site: Site, source: Source, old: dict[str, Column], written: dict[str, syntax.Expression], static: bool
) -> Streamed:
    declared = old | columns_of(site.scope, written, _EVENT_ROLES)
    for name, expression in written.items():
        _check_timing(name, declared, expression)
    roles: dict[str, Any] = {name: declared.pop(name).replace(known=None) for name in _EVENT_ROLES if name in declared}
    node = Events(source=source, undated_are_static=static, **roles)
    visible: dict[str, Value] = {name: Role(type=kind, name=name) for name, kind in node.roles.items()}
    others = {name: column if node.end else column.replace(known="time") for name, column in declared.items()}
    return Streamed(node, visible | {name: EventColumn(type=c.type, column=c) for name, c in others.items()})


def _check_timing(name: str, declared: dict[str, Column], expression: syntax.Expression) -> None:
    column, span = declared[name], expression.span
    if name in ("end", "known") and column.type.is_calendar != declared["time"].type.is_calendar:
        hint = "declare both as dates or datetimes, or both as durations"
        raise refusal(f"`time` and `{name}` are on different scales", hint, span=span)
    if column.known == "end" and "end" not in declared:
        raise refusal('`known = "end"` needs an `end`', 'add end = "the column"', span=span)
    if column.known == "end" and name in _EVENT_ROLES:
        hint = f'declare it under another name: final_{name} = {column.type}("{column.header}", known = "end")'
        raise refusal(f"the role `{name}` is known when its event starts", hint, span=span)
