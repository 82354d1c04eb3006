"""Fills in the English that the table of functions holds for each function, operator, model and plan."""

from dataclasses import dataclass
from string import Formatter
from typing import Any

from ..functions import FUNCTIONS
from ..functions.kinds import FLAG
from ..operators import OPERATORS
from ..plan import Call, Constant, EventColumn, EventValue, Index, Node, PatientColumn, Reduce, Step, Type, Value, spell
from .speaker import English
from .streams import records
from .wording import listing, quoted


@dataclass(frozen=True)
class _Events:
    """In a template, `{stream}` is "records in ...", `{stream.one}` "record in ...", `{stream.column}` "value"."""

    reduce: Reduce
    english: English

    def __format__(self, _: str) -> str:
        return records(self.reduce.stream, self.english)

    @property
    def one(self) -> str:
        return records(self.reduce.stream, self.english, "record")

    @property
    def column(self) -> str:
        """Without its article."""
        value = self.reduce.value
        assert value is not None
        if isinstance(value, EventColumn):
            return f"`{value.column.header}`"
        if isinstance(value, EventValue):
            return self.english.describe(value).removeprefix("the ")
        return f"value of ({self.english.refer(value)})"


class _Choice(str):
    """An option's word. In a template, `{ties.name}` is "Efron"."""

    @property
    def name(self) -> str:
        return self.capitalize()


def fill(node: Call | Reduce, english: English) -> str:
    if isinstance(node, Reduce):
        entry = FUNCTIONS[node.function]
        return entry.english.format_map({entry.parameters[0].name: _Events(node, english)})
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
    words, others = {}, []
    for parameter in (p for p in entry.parameters if p.name in step.options and p.name not in told_elsewhere):
        option = step.options[parameter.name]
        if parameter.name in mentioned:
            words[parameter.name] = english.state(option) if parameter.kind is FLAG else _option(option, english)
        elif parameter.name == "on" and option is not None:
            everyone = isinstance(option, Constant) and option.value
            others.append(
                "in all eligible patients" if everyone else f"in the patients for whom {english.state(option)}"
            )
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
