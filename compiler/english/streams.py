"""Tables, their columns and streams of events in words."""

from ..plan import (
    Call,
    Column,
    EventColumn,
    Events,
    Filter,
    Join,
    Matches,
    PatientColumn,
    Role,
    Source,
    Stream,
    Synthetic,
    Table,
    Type,
    Value,
)
from .codes import any_code
from .speaker import English, phrase
from .times import moment, window
from .wording import listing, quoted, seconds_as_length


def records(stream: Stream, english: English, noun: str = "records") -> str:
    """As in "record in `labs` with code “Na” dated before the index date": the caller adds the article."""
    if isinstance(stream, Filter) and not english.is_named(stream):
        return _filtered(stream, english, noun)
    if isinstance(stream, Events) and not english.is_named(stream):
        return f"{noun} in `{stream.source.name}`"
    return f"{noun} in {english.refer(stream)}"


def _filtered(stream: Filter, english: English, noun: str) -> str:
    brief = {condition: _brief(condition, english) for condition in stream.conditions}
    having = " and ".join(filter(None, brief.values()))
    others = [clause(condition, english) for condition, words in brief.items() if not words]
    parts = [
        records(stream.stream, english, noun),
        having and f"with {having}",
        window(stream.starts, stream.ends, english),
        f"where {' and '.join(others)}" if others else "",
    ]
    if stream.seen_at is not None and "end" in stream.roles:
        parts.append(f"(as known at {moment(stream.seen_at, english)})")
    return " ".join(filter(None, parts))


def _brief(condition: Value, english: English) -> str:
    """The words after "with", for the usual conditions."""
    match condition:
        case Matches(value=Role(name="code")):
            return any_code(condition.codes, english)
        case Call(function="eq" | "in", arguments=(Role(name="code"), *choices)):
            return f"code {alternatives(choices, english)}"
    return ""


def alternatives(choices: list[Value], english: English) -> str:
    return listing(sorted(map(english.refer, choices)), "or")


def clause(flag: Value, english: English) -> str:
    """A statement that can be joined to others."""
    is_compound = isinstance(flag, Call) and flag.function in ("and", "or", "case", "if_else")
    return f"({english.state(flag)})" if is_compound and not english.is_named(flag) else english.state(flag)


@phrase.register
def _filter(stream: Filter, english: English) -> str:
    return f"the {_filtered(stream, english, 'records')}"


@phrase.register
def _events(events: Events, english: English) -> str:
    roles = [f"the {role} from {english.describe(getattr(events, role))}" for role in events.roles]
    undated = "; a record with no time counts as earlier than all others" if events.undated_are_static else ""
    columns = listing([f"the patient from column `{events.id.header}`", *roles])
    return f"the records of {english.describe(events.source)}, taking {columns}{undated}"


@phrase.register
def _table(table: Table, english: English) -> str:
    identified = f", identified by column `{table.id.header}`" if table.id else ""
    return f"{english.describe(table.source)}, with one row per patient{identified}"


@phrase.register
def _source(source: Source, english: English) -> str:
    joined = f" joined to {listing(map(english.describe, source.joins))}" if source.joins else ""
    return f"table `{source.name}`{joined}"


@phrase.register
def _join(join: Join, english: English) -> str:
    return f"`{join.name}` by {listing(f'`{column}`' for column in join.by)}"


@phrase.register
def _synthetic(system: Synthetic, english: English) -> str:
    return f"a simulated health system of {system.patients:,} invented patients (seed {system.seed})"


@phrase.register
def _column(column: Column, english: English) -> str:
    return f"column `{column.header}`{_reading(column)}"


def _reading(column: Column) -> str:
    notes = [
        f"in units of {seconds_as_length(column.unit)}" if column.unit else "",
        f"written as {quoted(column.format)}" if column.format else "",
        f"{listing(map(quoted, column.na), 'or')} meaning missing" if column.na else "",
        f"known from the record's {'end' if column.known == 'end' else 'start'}" if column.known else "",
    ]
    return f" ({'; '.join(filter(None, notes))})" if any(notes) else ""


@phrase.register
def _patient_column(value: PatientColumn, english: English) -> str:
    words = f"column `{value.column.header}` of table `{value.table.source.name}`{_reading(value.column)}"
    return f"{words} is true" if value.type is Type.FLAG else words


@phrase.register
def _event_column(value: EventColumn, english: English) -> str:
    words = f"`{value.column.header}`"
    return f"{words} is true" if value.type is Type.FLAG else words


@phrase.register
def _role(role: Role, english: English) -> str:
    when = "date" if role.type is Type.DATE else "time"
    nouns = {"time": when, "end": f"end {when}", "system": "ICD version"}
    return f"the {nouns.get(role.name, role.name)}"
