"""What an expression can stand for, besides the nodes of a plan. None of these outlives compilation."""

from dataclasses import dataclass, field
from typing import Any

from ..dsl import syntax
from ..dsl.diagnostics import Span, StudyError, refusal
from .plan import (
    Analysis,
    Ancestors,
    CodeList,
    Codes,
    Each,
    Every,
    FlagOutcome,
    InventedPatient,
    Model,
    Named,
    Outcome,
    Rates,
    Reduce,
    Step,
    Stream,
    Synthetic,
    Table,
    Type,
    Validation,
    Value,
    Variable,
)

Meaning = Any
WrittenTerm = tuple[Named[Variable], ...]


@dataclass(frozen=True)
class Streamed:
    """A stream, with the names of its columns."""

    node: Stream
    columns: dict[str, Value]


@dataclass(frozen=True)
class Series:
    stream: Streamed
    value: Value

    def moments(self, span: Span) -> "Moments":
        if not self.value.type.is_time:
            raise mismatch("a series of times", self.value, span, "write stream$time or stream$end")
        return Moments(Each(type=self.value.type, stream=self.stream.node, value=self.value))


@dataclass(frozen=True)
class Moments:
    """Several times for each patient, which only `index` can be."""

    node: Each | Every


@dataclass(frozen=True)
class RolledUp:
    """Several texts for each event, which only `by =` can take."""

    node: Ancestors


@dataclass(frozen=True)
class Categorised:
    """A code list whose codes are each in a category."""

    node: Codes
    categories: dict[str, str]  # by pattern


@dataclass(frozen=True)
class Event:
    """The `first` or `last` of a stream."""

    function: str
    stream: Streamed
    options: dict[str, Any] = field(default_factory=dict)  # of `Reduce`

    def read(self, column: Value, span: Span) -> Value:
        if self.options.get("average_ties") and column.type not in (Type.NUMBER, Type.DURATION):
            raise mismatch("a number to average over tied events", column, span, 'remove ties = "mean"')
        return Reduce(type=column.type, function=self.function, stream=self.stream.node, value=column, **self.options)


@dataclass(frozen=True)
class Tabled:
    """A table with one row per patient, with the names of its columns."""

    node: Table
    columns: dict[str, Value]


@dataclass(frozen=True)
class Items:
    """A list. Its items are given a meaning by whatever takes it."""

    items: tuple[syntax.Argument, ...]


@dataclass(frozen=True)
class Modelled:
    """A model, with its terms as they were written."""

    node: Model
    outcome: Named[Outcome]
    terms: tuple[WrittenTerm, ...]


@dataclass(frozen=True)
class Varied:
    """A `vary`, whose other studies are compiled once this one is."""

    node: Analysis
    grid: dict[str, list[syntax.Expression]]


@dataclass(frozen=True)
class Declared:
    """A column's type and options. With no header, it has the name that it is bound to."""

    header: str | None
    fields: dict[str, Any]


@dataclass(frozen=True)
class Tuning:
    """A `tune`, whose values are read by the option that takes it."""

    low: syntax.Expression
    high: syntax.Expression | None
    log: bool


_TYPES = {Type.TEXT: "text"} | {kind: f"a {kind}" for kind in Type if kind is not Type.TEXT}
_KINDS: dict[type, str] = {
    Streamed: "a stream of events",
    Series: "a series, with a value for each event",
    Event: "an event",
    Tabled: "a table of patients",
    Items: "a list",
    Declared: "a column's type",
    Moments: "an index with several times for each patient",
    RolledUp: "a code's ancestors, which belong after `by =`",
    Categorised: "a code list",
    Rates: "a table of rates",
    Synthetic: "a root of the data",
    Modelled: "a model",
    CodeList: "a code list",
    FlagOutcome: "a flag outcome",
    Outcome: "a time-to-event outcome",
    Validation: "a validation plan",
    Analysis: "an analysis",
    Varied: "an analysis",
    InventedPatient: "a test",
    Tuning: "a tuned value, which only an option of a model can be",
    syntax.Formula: "a formula",
}


def described(meaning: Meaning) -> str:
    if isinstance(meaning, Value):
        return "a family" if meaning.families else _TYPES[meaning.type]
    if type(meaning) is Step:
        return f"{meaning.kind}(...)"
    return next((words for kind, words in _KINDS.items() if isinstance(meaning, kind)), "something else")


def mismatch(wanted: str, meaning: Meaning, span: Span, *hints: str) -> StudyError:
    """The wrong kind of thing, with the usual way to make a value of it."""
    text = shortened(span)
    usual = ""
    match meaning:
        case Streamed():
            usual = f"summarise it: any({text}), count({text}), last({text})$..."
        case Series():
            usual = f"summarise it: mean({text}), max({text}), last({text}); a test of each event goes inside [...]"
        case Event():
            usual = f"name a column: {', '.join(f'{text}${name}' for name in list(meaning.stream.columns)[:3])}"
        case Value() if meaning.families:
            usual = f'choose one of its members: member({text}, "value")'
        case Declared():
            usual = "a type belongs where its table is named; a date is written without quotes: 2020-01-31"
        case syntax.Formula(left=None):
            usual = "`~` starts a model's terms; for the opposite of a flag, write `!`"
        case Outcome():
            usual = "an outcome lies in the future (lookahead): it can only stand left of `~`"
    repairs = [hint for hint in hints if hint] or [usual]
    return refusal(f"expected {wanted}", *repairs, span=span, cause=f"this is {described(meaning)}")


def as_written(span: Span) -> str:
    return " ".join(span.text.split())


def shortened(span: Span) -> str:
    text = as_written(span)
    return text if len(text) <= 60 else "..."


def node_of(meaning: Meaning) -> Any:
    """The node behind a meaning that also holds names; any other meaning as it is."""
    return (
        meaning.node if isinstance(meaning, Streamed | Tabled | Moments | Categorised | Modelled | Varied) else meaning
    )
