"""Each table's declaration: its id, roles and columns, with what is unsure as comments."""

import re
from collections.abc import Iterable

from ....compiler.plan import Type
from . import headers
from .survey import Sampled, Surveyed

_RESERVED = {"id", "time", "end", "code", "value", "system", "known", "with", "undated", "birth", "death", "index"}
_RESERVED |= {"follow_up", "same_day", "root", "patients", "true", "false", "pi", "in", "include", "exclude", "use"}
_RESERVED |= {"allow", "because"}
_PRIVATE_VALUE = r"^(?:[^@\s]+@[^@\s]+\.\w+|\d{3}-\d{2}-\d{4}|\d{3} \d{3} \d{4})$"


def quoted(text: str) -> str:
    return '"' + " ".join(text.splitlines()).replace("\\", "\\\\").replace('"', '\\"') + '"'


def new_name(header: str, taken: set[str], suffix: str) -> str:
    """A legal name that nothing else has. It is added to those taken."""
    base = re.sub(r"^(?=\d|$)", "x", headers.words_of(header))
    name = base = f"{base}_{suffix}" if base in _RESERVED | taken else base
    number = 1
    while name in taken:
        name = f"{base}{(number := number + 1)}"
    taken.add(name)
    return name


def own_id(table: Surveyed) -> Sampled | None:
    """The id of a table that has one row for each patient."""
    column = _first(table.columns, headers.PATIENT_ID) or _first(table.columns, headers.ANY_ID)
    return column if column and column.is_unique else None


def shared_id(table: Surveyed, theirs: Sampled) -> Sampled | None:
    """The column that holds the ids of the patients' table."""
    named = [c for c in table.columns if headers.PATIENT_ID.search(c.words)]
    named += [c for c in table.columns if c.words == theirs.words or headers.ANY_ID.search(c.words)]
    for column in named:
        # The first rows of two large tables need not share a patient.
        is_sure = column.words == theirs.words and headers.PATIENT_ID.search(column.words)
        if is_sure or column.texts.is_in(theirs.texts.implode()).any():
            return column
    return None


def parent_of(table: Surveyed, own: Sampled, others: Iterable[Surveyed]) -> tuple[Surveyed, Sampled] | None:
    """A dated table with one row for each value of a key of this one."""
    for key in table.columns:
        if key is not own and headers.KEY.search(key.words) and not key.is_unique:
            for other in others:
                if (theirs := other.column(key.header)) and theirs.is_unique and times_of(other):
                    return other, key
    return None


def times_of(table: Surveyed) -> dict[str, Sampled]:
    """Its `time` and `end`, if any."""
    dates = [c for c in table.columns if c.type.is_time and not headers.BIRTH.search(c.words)]
    dates.sort(key=lambda column: not len(column.texts))
    end = _first(dates, headers.END)
    starts = [column for column in dates if column is not end]
    days = _first((c for c in table.columns if c.type is Type.NUMBER), headers.DAYS)
    time = _first(starts, headers.START) or next(iter(starts), None) or end or days
    return ({"time": time} if time else {}) | ({"end": end} if time and end and end is not time else {})


def patient_roles(table: Surveyed) -> dict[str, Sampled]:
    dates = [column for column in table.columns if column.type.is_calendar]
    found = {"birth": _first(dates, headers.BIRTH), "death": _first(dates, headers.DEATH)}
    return {role: column for role, column in found.items() if column}


def event_roles(table: Surveyed) -> dict[str, Sampled]:
    plain = [column for column in table.columns if not _identifies(column)]
    texts, numbers = ([column for column in plain if column.type is kind] for kind in (Type.TEXT, Type.NUMBER))
    code = _first(texts, re.compile("^code$")) or _first(texts, headers.NAMED) or _first(texts, headers.CODED)
    system = _first(plain, re.compile("^icd_version$"))
    code = code if code is not system else None
    found = {"code": code, "value": _first(numbers, headers.VALUE), "system": system}
    return times_of(table) | {role: column for role, column in found.items() if column}


def declaration(name: str, head: str, table: Surveyed, roles: dict[str, Sampled], taken: set[str]) -> list[str]:
    """`head` is the call up to its columns."""
    lines, hidden = [], []
    for role, column in roles.items():
        lines.append(_role(role, column))
    for column in (column for column in table.columns if column not in roles.values()):
        if _identifies(column):
            hidden.append(quoted(column.header))
        else:
            own = new_name(column.header, taken, "column")
            known = ['known = "end"'] if "end" in roles else []
            lines.append(f"{own} = {_typed(column, column.type, own, known)},{_doubt(column)}")
    notes = [f"Left out, since they may identify someone: {', '.join(hidden)}."] if hidden else []
    if "end" in roles and len(lines) > len(roles):
        notes.append('CHECK: write known = "time" for each column that is already known when the event starts.')
    return [*(f"# {note}" for note in notes), f"{name} = {head},", *(f"  {line}" for line in lines), ")"]


def _role(role: str, column: Sampled) -> str:
    if role == "time" and column.type is Type.NUMBER:
        return (
            f"time = duration({quoted(column.header)}, unit = 1d),  # CHECK: taken as days from each patient's origin"
        )
    if role in ("id", "code", "value", "system"):
        return f"{role} = {quoted(column.header)},"
    kind = Type.DATE if role in ("birth", "death") else column.type
    is_bare = kind is Type.DATE and not any(column.formats)
    return f"{role} = {quoted(column.header) if is_bare else _typed(column, kind, role, [])},{_doubt(column)}"


def _typed(column: Sampled, kind: Type, name: str, options: list[str]) -> str:
    arguments = [quoted(column.header)] * (column.header.lower() != name)
    if kind.is_calendar and any(column.formats):
        arguments.append(f'format = "{column.formats[0]}"')
    return f"{kind}({', '.join(given)})" if (given := [*arguments, *options]) else str(kind)


def _doubt(column: Sampled) -> str:
    if not len(column.texts):
        return "  # CHECK the type: the first rows are empty"
    if column.type.is_calendar and any(column.formats):
        doubts = [f'it also reads as "{format}"' for format in column.formats[1:2]]
        doubts += ["years are taken to be from 1970 to 2069"] * ("%y" in str(column.formats[0]))
        return f"  # CHECK: {'; '.join(doubts)}" if doubts else ""
    if column.type is Type.TEXT and headers.VALUE.search(column.words):
        return '  # CHECK: not all are numbers; to read those that are, number(text = "missing")'
    if column.type is Type.TEXT and re.search("date|^do[bd]$", column.words):
        return "  # CHECK: not all read as dates; date() takes `format =` and `na =`"
    return ""


def _identifies(column: Sampled) -> bool:
    if headers.IDENTIFYING.search(column.words):
        return True
    return column.type is Type.TEXT and column.texts.head(1000).str.contains(_PRIVATE_VALUE).any()


def _first(columns: Iterable[Sampled], pattern: re.Pattern[str]) -> Sampled | None:
    return next((column for column in columns if pattern.search(column.words)), None)
