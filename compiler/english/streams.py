"""Tables, their columns and streams of events in words."""

from ..functions import FUNCTIONS
from ..plan import (
    Ancestors,
    Bound,
    Call,
    Column,
    Distinct,
    EventColumn,
    Events,
    Factor,
    Filter,
    Index,
    Join,
    Matches,
    Merge,
    PatientColumn,
    Preceding,
    Rates,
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

_ROLES = {"system": "ICD version", "known": "time of entry"}


def records(stream: Stream, english: English, noun: str = "records") -> str:
    """As in "record in `labs` with code “Na” dated before the index date": the caller adds the article."""
    return f"{noun} {_which(stream, english)}".lstrip()


def _which(stream: Stream, english: English) -> str:
    if name := english.name(stream):
        return f"in {name}"
    match stream:
        case Filter():
            return _filtered(stream, english)
        case Events():
            return f"in `{stream.source.name}`"
        case Preceding():
            return _which(stream.stream, english)
        case Distinct():
            return f"{_which(stream.stream, english)} ({repeats(stream, english)})"
        case Merge() if all(map(english.is_named, stream.streams)):
            return f"in {listing(sorted(map(english.refer, stream.streams)), 'or')}"
        case Merge():
            return f"({', or '.join(sorted(_which(part, english) for part in stream.streams))})"
    return f"among ({english.describe(stream)})"


def repeats(stream: Distinct, english: English) -> str:
    return f"counting as one those with the same {listing(sorted(key_noun(key, english) for key in stream.keys))}"


def key_noun(key: Value, english: English) -> str:
    """A column that tells events apart, without its article."""
    if isinstance(key, Factor) and not (key.levels or key.min_count):
        return key_noun(key.value, english)
    if isinstance(key, EventColumn):
        return f"`{key.column.header}`"
    words = english.refer(key)
    return words.removeprefix("the ") if isinstance(key, Role | Ancestors) else f"value of ({words})"


def _filtered(stream: Filter, english: English) -> str:
    seen_at, conditions, ends = stream.seen_at, stream.conditions, stream.ends
    # That records are read as they stood at the index is said once, under "Data preparation".
    standing = f"(as known at {moment(seen_at, english)})" if seen_at and not isinstance(seen_at, Index) else ""
    if seen_at and any(map(_has_no_end, conditions)):
        standing = f"and still ongoing at {moment(seen_at, english)}"
        conditions = [condition for condition in conditions if not _has_no_end(condition)]
        ends = tuple(end for end in ends if end.replace(by_day=False) != Bound(time=seen_at, inclusive=True))
        if not (conditions or stream.starts or ends):
            standing = standing.removeprefix("and still ")
    base = _named_part(stream, set(conditions), english)
    told = base.conditions if base else ()
    brief = {condition: _brief(condition, english) for condition in conditions if condition not in told}
    having = " and ".join(sorted(filter(None, brief.values())))
    others = [clause(condition, english) for condition, words in brief.items() if not words]
    parts = [
        _which(base or stream.stream, english),
        having and f"with {having}",
        window(stream.starts, ends, english),
        f"where {' and '.join(others)}" if others else "",
        standing,
    ]
    return " ".join(filter(None, parts))


def _named_part(stream: Filter, conditions: set[Value], english: English) -> Filter | None:
    """The plan folds `creatinine[window]` into one filter; the reader knows `creatinine` by name."""
    parts = (
        part
        for part in english.named_selections.get(stream.stream, [])
        if part != stream and conditions.issuperset(part.conditions)
    )
    return max(parts, key=lambda part: len(part.conditions), default=None)


def _has_no_end(condition: Value) -> bool:
    match condition:
        case Call(function="missing", arguments=(Role(name="end"),)):
            return True
    return False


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
    return f"the records {_filtered(stream, english)}"


@phrase.register
def _events(events: Events, english: English) -> str:
    roles = [f"the {_ROLES.get(role, role)} from {english.describe(getattr(events, role))}" for role in events.roles]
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
    return f"the matching row of table `{join.name}` (by {listing(f'column `{column}`' for column in join.by)})"


@phrase.register
def _rates(rates: Rates, english: English) -> str:
    keys = {"the age at which each band starts": rates.age, "sex": rates.sex, "calendar year": rates.year}
    by = listing(f"{noun} ({english.describe(column)})" for noun, column in keys.items() if column)
    return f"the annual rates in {english.describe(rates.rate)} of {english.describe(rates.source)}, by {by}"


@phrase.register
def _synthetic(system: Synthetic, english: English) -> str:
    return f"a simulated health system of {system.patients:,} invented patients (seed {system.seed})"


@phrase.register
def _column(column: Column, english: English) -> str:
    return f"column `{column.header}`{_reading(column)}"


def _reading(column: Column) -> str:
    notes = [
        f"in units of {seconds_as_length(column.unit)}" if column.unit else "",
        "where anything but a number counts as missing" if column.text_is_missing else "",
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
def _ancestors(ancestors: Ancestors, english: English) -> str:
    return FUNCTIONS["ancestors"].english.format(code=english.refer(ancestors.value))


@phrase.register
def _role(role: Role, english: English) -> str:
    when = "date" if role.type is Type.DATE else "time"
    nouns = {**_ROLES, "time": when, "end": f"end {when}", "known": f"{when} of entry"}
    return f"the {nouns.get(role.name, role.name)}"
