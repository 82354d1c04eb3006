"""Declaring tables and their columns."""

import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from ...dsl import syntax
from ...dsl.diagnostics import did_you_mean, refusal
from ..faults import each
from ..meanings import Streamed, Tabled
from ..nodes import amount, constant
from ..plan import (
    Column,
    Constant,
    EventColumn,
    Events,
    PatientColumn,
    Role,
    Source,
    Synthetic,
    Table,
    Type,
    Value,
    spell,
)
from .kinds import WORDS, Length, Syntax, Words, choice, fixed, number, several
from .table import Site, apply, function

if TYPE_CHECKING:
    from ..scope import Scope

Sentinels = Annotated[tuple[Constant, ...], several(fixed("text or a number", Type.TEXT, Type.NUMBER))]
Known = Annotated[Literal["time", "end"], choice("time", "end")]
Marks = Annotated[str, choice("1,234.5", "1.234,5")]
_TYPES = [kind.value for kind in Type]
_TIMES = (Type.DATE, Type.DATETIME, Type.DURATION)
# What each role may be; a bare column name gives the first.
_EVENT_ROLES: dict[str, tuple[Type, ...]] = {
    "id": (Type.TEXT,),
    "time": _TIMES,
    "end": _TIMES,
    "code": (Type.TEXT,),
    "value": (Type.NUMBER, *Type),
    "system": (Type.TEXT, Type.NUMBER),
}
_PATIENT_ROLES: dict[str, tuple[Type, ...]] = {"id": (Type.TEXT,), "birth": _TIMES, "death": (Type.DATE, *Type)}


@dataclass(frozen=True)
class Declared:
    """A column's type and options. With no header, it has the name that it is bound to."""

    header: str | None
    fields: dict[str, Any]


def _declared(kind: Type, column: str | None, na: tuple[Constant, ...], known: str | None, **more: Any) -> Declared:
    sentinels = {spell(each.value) if isinstance(each.value, float) else str(each.value).strip() for each in na}
    return Declared(column, {"type": kind, "na": tuple(sorted(sentinels)), "known": known, **more})


def _plain_type(kind: Type, manual: str) -> None:
    def build(site: Site, column: Words | None = None, *, na: Sentinels = (), known: Known | None = None) -> Declared:
        return _declared(kind, column, na, known)

    function(name=kind.value, manual=manual)(build)


def _calendar_type(kind: Type, manual: str) -> None:
    def build(
        site: Site,
        column: Words | None = None,
        *,
        format: Words | None = None,
        na: Sentinels = (),
        known: Known | None = None,
    ) -> Declared:
        if format is not None and not re.search("%[YyFDs]", format):
            raise site.refusal(f'"{format}" is not a format of dates', 'write it as R does: "%d/%m/%Y" or "%m/%d/%Y"')
        return _declared(kind, column, na, known, format=format)

    function(name=kind.value, manual=manual)(build)


_plain_type(Type.TEXT, "A column of text. `na` lists the site's own spellings of a missing value.")
_plain_type(Type.FLAG, "A column of true and false, in any of their usual spellings.")
_calendar_type(Type.DATE, 'A column of days; any time of day is dropped. Give `format = "%d/%m/%Y"` where ambiguous.')
_calendar_type(Type.DATETIME, "A column of times. One with an offset becomes UTC.")


@function(name="number")
def number_(
    site: Site,
    column: Words | None = None,
    *,
    format: Marks | None = None,
    na: Sentinels = (),
    known: Known | None = None,
) -> Declared:
    """A column of numbers. `format` tells the decimal mark where a value such as 1,234 leaves it open."""
    return _declared(Type.NUMBER, column, na, known, format=format)


@function()
def duration(
    site: Site,
    column: Words | None = None,
    *,
    unit: Length,
    format: Marks | None = None,
    na: Sentinels = (),
    known: Known | None = None,
) -> Declared:
    """A column of lengths, or of times counted from each patient's own origin, in the given unit."""
    return _declared(Type.DURATION, column, na, known, unit=amount(unit), format=format)


@function()
def table(site: Site, source: Words, /, **columns: Syntax) -> Tabled:
    """A table with one row per patient; the one named `patients` lists who exists. Its roles are `id`, `birth` and
    `death`. With no `id`, rows are numbered from 1."""
    declared = _columns(site.scope, columns, _PATIENT_ROLES)
    if late := next((name for name, column in declared.items() if column.known), None):
        raise refusal("`known` is for the columns of events", "remove it", span=columns[late].span)
    node = Table(source=Source(name=source.lower()), id=declared.pop("id", None))
    return Tabled(node, {name: PatientColumn(type=c.type, table=node, column=c) for name, c in declared.items()})


@function()
def events(
    site: Site, source: Words, /, *, undated: Annotated[str, choice("drop", "static")] = "drop", **columns: Syntax
) -> Streamed:
    """A table with any number of rows per patient. Its roles are `id` and `time`, and optionally `end`, `code`, `value`
    and `system` (9 or 10). Rows with no time are left out and counted or, if `"static"`, come before every time."""
    if absent := [role for role in ("id", "time") if role not in columns]:
        raise site.refusal(f"`events` needs `{absent[0]}`", f'add {absent[0]} = "the column"')
    declared = _columns(site.scope, columns, _EVENT_ROLES)
    if "end" in declared and declared["end"].type.is_calendar != declared["time"].type.is_calendar:
        hint = "declare both as dates or datetimes, or both as durations"
        raise refusal("`time` and `end` are on different scales", hint, span=columns["end"].span)
    for name, column in declared.items():
        if column.known == "end" and "end" not in declared:
            raise refusal('`known = "end"` needs an `end`', 'add end = "the column"', span=columns[name].span)
        if column.known == "end" and name in _EVENT_ROLES:
            hint = f'declare it under another name: final_{name} = {column.type}("{column.header}", known = "end")'
            raise refusal(f"the role `{name}` is known when its event starts", hint, span=columns[name].span)
    roles: dict[str, Any] = {name: declared.pop(name).replace(known=None) for name in _EVENT_ROLES if name in declared}
    node = Events(source=Source(name=source.lower()), undated_are_static=undated == "static", **roles)
    visible: dict[str, Value] = {name: Role(type=kind, name=name) for name, kind in node.roles.items()}
    return Streamed(node, visible | {name: EventColumn(type=c.type, column=c) for name, c in declared.items()})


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


def _columns(
    scope: "Scope", written: dict[str, syntax.Expression], roles: dict[str, tuple[Type, ...]]
) -> dict[str, Column]:
    columns = each(written.items(), lambda item: _column(scope, *item, roles.get(item[0], ())))
    return dict(zip(written, columns, strict=True))


def _column(scope: "Scope", name: str, expression: syntax.Expression, allowed: tuple[Type, ...]) -> Column:
    if isinstance(expression, syntax.Name) and expression.name in _TYPES:
        expression = syntax.Call(expression.span, expression, ())
    if isinstance(expression, syntax.Call):
        declared = apply(scope, expression)
    elif allowed:
        declared = Declared(WORDS.read(scope, expression), {"type": allowed[0]})
    else:
        declared = None
    if not isinstance(declared, Declared):
        header = expression.span.text if isinstance(expression, syntax.Text) else '"the column"'
        hints = did_you_mean(expression.span.text, _TYPES), f"write {name} = number({header}), or {name} = text"
        cause = f"the types are {', '.join(_TYPES)}"
        raise refusal(f"the column `{name}` needs a type", *hints, span=expression.span, cause=cause)
    if allowed and declared.fields["type"] not in allowed:
        raise refusal(f"`{name}` cannot be of this type", f"it is {' or '.join(allowed)}", span=expression.span)
    verbatim = bool(allowed) and name in ("id", "code")
    return Column(header=(declared.header or name).strip().lower(), verbatim=verbatim, **declared.fields)
