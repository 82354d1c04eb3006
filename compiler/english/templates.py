"""Fills in the English that the table of functions holds for each function, operator, model and plan."""

from dataclasses import dataclass
from string import Formatter
from typing import Any

from ..functions import FUNCTIONS
from ..functions.kinds import FLAG
from ..operators import OPERATORS
from ..plan import (
    Call,
    Constant,
    EventValue,
    Index,
    Node,
    PatientColumn,
    Reduce,
    Shorthand,
    Step,
    Stream,
    Summary,
    Type,
    Value,
    spell,
)
from .speaker import English
from .streams import key_noun, records
from .times import moment
from .wording import listing, quoted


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


class _Choice(str):
    """An option's word. In a template, `{ties.name}` is "Efron"."""

    @property
    def name(self) -> str:
        return self.capitalize()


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
            else _option(argument, english)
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


def fill_step(step: Step, english: English, told_elsewhere: tuple[str, ...] = ()) -> str:
    """An option that the template does not mention is added after it, unless it has its default."""
    entry = FUNCTIONS[step.kind]
    mentioned = {field.partition(".")[0] for _, field, _, _ in Formatter().parse(entry.english) if field}
    words, others = {"units": f"{english.unit}s"}, []
    for parameter in (p for p in entry.parameters if p.name in step.options and p.name not in told_elsewhere):
        option = step.options[parameter.name]
        if parameter.name in mentioned:
            words[parameter.name] = english.state(option) if parameter.kind is FLAG else _option(option, english)
        elif parameter.name == "on" and option is not None:
            everyone = isinstance(option, Constant) and option.value
            some = "the rows in which" if english.repeats else "the patients for whom"
            others.append(f"in all eligible {english.unit}s" if everyone else f"in {some} {english.state(option)}")
        elif parameter.name == "min_patients" and option:
            others.append(f"using the members of a set of predictors found in {option:,} or more training patients")
        elif option != parameter.default:
            setting = quoted(option) if isinstance(option, str) else _option(option, english)
            others.append(f"with `{parameter.name}` set to {setting}")
    return ", ".join([entry.english.format_map(words), *others])


def _option(option: Any, english: English) -> str:
    if isinstance(option, Node):
        return english.refer(option)
    if isinstance(option, tuple):
        return listing(_option(item, english) for item in option)
    if isinstance(option, bool):
        return str(option).lower()
    return _Choice(option) if isinstance(option, str) else f"{option:,}" if isinstance(option, int) else spell(option)
