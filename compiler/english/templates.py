"""Fills in the English that the table of functions holds for each function, operator, model and plan."""

from dataclasses import dataclass
from typing import Any

from ..functions import FUNCTIONS
from ..operators import OPERATORS
from ..plan import (
    Call,
    Constant,
    EventValue,
    Index,
    PatientColumn,
    Reduce,
    Shorthand,
    Stream,
    Summary,
    Type,
    Value,
)
from .options import option_words
from .speaker import English
from .streams import key_noun, records
from .times import moment
from .wording import listing


@dataclass(frozen=True)
class _Events:
    """In a template, `{stream}` is "records in ...", `{stream.one}` "record in ...", `{stream.column}` "value"."""

    which: str
    column: str = ""

    def __format__(self, _: str) -> str:
        return f"records {self.which}"

    @property
    def one(self) -> str:
        return f"record {self.which}"


def column_noun(value: Value, english: English) -> str:
    """What is read from each event, without its article."""
    if isinstance(value, Summary) and (name := english.name(value)):
        return name
    return key_noun(value, english)


def fill_summary(node: Reduce | Summary, which: str, english: English) -> str:
    """`which` says which records it summarises, as in "in `labs`"."""
    entry = FUNCTIONS[node.function]
    events = _Events(which, column_noun(node.value, english) if node.value else "")
    is_picked_flag = node.type is Type.FLAG and node.value is not None
    return entry.english.format_map({entry.parameters[0].name: events}) + (" is true" if is_picked_flag else "")


def fill_shorthand(node: Shorthand, english: English) -> str:
    def words(argument: Any) -> _Events | str:
        if isinstance(argument, Stream):
            return _Events(records(argument, english, ""))
        return (
            moment(argument, english)
            if isinstance(argument, Value) and argument.type.is_calendar
            else option_words(argument, english)
        )

    return FUNCTIONS[node.function].english.format_map({name: words(a) for name, a in node.arguments.items()})


def fill(node: Call, english: English) -> str:
    if node.function == "not":
        return OPERATORS["not"].format(_enclosed(node.arguments[0], english.state(node.arguments[0]), english))
    if node.function in OPERATORS:
        spell_out = _argument if node.type is Type.FLAG or node.function == "date" else operand
        return OPERATORS[node.function].format(*(spell_out(argument, english) for argument in node.arguments))
    entry = FUNCTIONS[node.function]
    words = [_argument(argument, english) for argument in node.arguments]
    names = [parameter.name for parameter in entry.parameters if parameter.positional]
    if entry.rest:
        names.append(entry.rest.name)
    # The last parameter takes all that are left: the values of `pmin`, the breaks of `cut`.
    last = len(names) - 1
    return entry.english.format_map(dict(zip(names, [*words[:last], listing(words[last:])], strict=True)))


def _argument(value: Value, english: English) -> str:
    words = english.refer(value)
    is_operation = isinstance(value, Call) and value.function != "date" and value.function in OPERATORS
    return _enclosed(value, words, english) if is_operation or " and " in words or "," in words else words


def operand(value: Value, english: English) -> str:
    """A value in arithmetic."""
    if value.type is Type.FLAG:
        return f"(1 if {english.state(value)}, else 0)"
    return _enclosed(value, english.refer(value), english)


def _enclosed(value: Value, words: str, english: English) -> str:
    """Brackets show where a part that is spelt out ends."""
    is_simple = isinstance(value, Constant | Index | EventValue | PatientColumn) or english.is_named(value)
    return words if is_simple else f"({words})"
