"""The table of functions. An entry holds a function's signature, its English, when it is known and its manual text."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from ...dsl import syntax
from ...dsl.diagnostics import Span, StudyError, refusal
from .. import habits
from ..faults import each
from ..meanings import Meaning

if TYPE_CHECKING:
    from ..scope import Scope

Builder = TypeVar("Builder", bound=Callable[..., Meaning])
REQUIRED: Any = inspect.Parameter.empty
WITH_ITS_ARGUMENTS = "when its arguments are"


@dataclass(frozen=True)
class Kind:
    """What an argument must be, and how to read it."""

    description: str
    read: Callable[["Scope", syntax.Expression], Any]


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    default: Any = REQUIRED
    positional: bool = False
    nameable: bool = True


@dataclass(frozen=True)
class Site:
    """One call, as it was written."""

    scope: "Scope"
    call: syntax.Call

    @property
    def span(self) -> Span:
        return self.call.span

    def refusal(self, message: str, *hints: str) -> StudyError:
        return refusal(message, *hints, span=self.span)

    def warn(self, message: str, *hints: str) -> None:
        self.scope.names.program.faults.warn(message, *hints, span=self.span)


@dataclass(frozen=True)
class Function:
    name: str
    topic: str
    manual: str
    english: str  # a format string over its arguments, by parameter name
    known: str
    parameters: tuple[Parameter, ...]
    rest: Parameter | None  # takes any further unnamed arguments
    others: Parameter | None  # takes any further named arguments
    build: Callable[..., Meaning]

    @property
    def parameter_names(self) -> list[str]:
        return [parameter.name for parameter in (*self.parameters, self.rest) if parameter]

    def signature(self) -> str:
        parts = [
            p.name if p.default is REQUIRED else f"{p.name} = {_spelt(p.default)}".rstrip() for p in self.parameters
        ]
        parts.insert(sum(p.positional for p in self.parameters), f"{self.rest.name}..." if self.rest else "")
        parts.append("name = ..." if self.others else "")
        return f"{self.name}({', '.join(filter(None, parts))})"

    def parameter(self, keyword: syntax.Name) -> Parameter:
        if parameter := next((p for p in self.parameters if p.nameable and p.name == keyword.name), self.others):
            return parameter
        near = habits.for_option(keyword.name, self.name, self.parameter_names)
        message = f"`{self.name}` has no option `{keyword.name}`"
        raise refusal(message, near, f"it is {self.signature()}", span=keyword.span)


FUNCTIONS: dict[str, Function] = {}


def function(
    english: str = "",
    *,
    name: str = "",
    manual: str = "",
    known: str = WITH_ITS_ARGUMENTS,
    options: Sequence[Parameter] = (),
) -> Callable[[Builder], Builder]:
    """Enters a builder in the table. After its `Site` come the function's parameters, each annotated with its `Kind`.

    Its docstring is the manual entry. A trailing `_` is no part of a name. `options` arrive as further keywords.
    """

    def enter(build: Builder) -> Builder:
        named: list[Parameter] = []
        rest = others = None
        for written in list(inspect.signature(build).parameters.values())[1:]:
            if written.annotation is Any:
                continue
            nameable = written.kind is not written.POSITIONAL_ONLY
            positional = not nameable or written.kind is written.POSITIONAL_OR_KEYWORD
            kind = _kind_of(written.annotation)
            parameter = Parameter(written.name.rstrip("_"), kind, written.default, positional, nameable)
            if written.kind is written.VAR_POSITIONAL:
                rest = parameter
            elif written.kind is written.VAR_KEYWORD:
                others = parameter
            else:
                named.append(parameter)
        title, topic = name or build.__name__.rstrip("_"), build.__module__.rpartition(".")[2]
        text = " ".join((manual or build.__doc__ or "").split())
        FUNCTIONS[title] = Function(title, topic, text, english, known, (*named, *options), rest, others, build)
        return build

    return enter


def apply(scope: "Scope", call: syntax.Call) -> Meaning:
    name = call.function.name
    if name not in FUNCTIONS:
        raise refusal(f"there is no function `{name}`", habits.for_function(name, FUNCTIONS), span=call.function.span)
    entry = FUNCTIONS[name]
    matched = _matched(entry, call)
    values = each(matched, lambda match: _read(scope, entry, *match[1:]))
    given: dict[str, Any] = {}
    rest: list[Any] = []
    others: dict[str, Any] = {}
    for (keyword, parameter, _), value in zip(matched, values, strict=True):
        if parameter is entry.rest:
            rest.append(value)
        else:
            (others if parameter is entry.others else given)[keyword] = value
    leading = [given.get(p.name, p.default) for p in entry.parameters if p.positional]
    keywords = {_in_python(p.name): given.get(p.name, p.default) for p in entry.parameters if not p.positional}
    return entry.build(Site(scope, call), *leading, *rest, **keywords, **others)


def _read(scope: "Scope", entry: Function, parameter: Parameter, expression: syntax.Expression) -> Any:
    """A fault in the argument itself that names no repair is given one."""
    try:
        return parameter.kind.read(scope, expression)
    except StudyError as error:
        first, *others = error.diagnostics
        if first.hints or first.span != expression.span:
            raise
        habit = habits.for_value(entry.name, parameter.name, is_list=isinstance(expression, syntax.List))
        hints = tuple(filter(None, (habit, f"it is {entry.signature()}")))
        raise type(error)(replace(first, hints=hints), *others) from None


def _matched(entry: Function, call: syntax.Call) -> list[tuple[str, Parameter, syntax.Expression]]:
    """Each argument with its parameter, as in R: named ones first, then the others in order."""
    named = {argument.keyword.name for argument in call.arguments if argument.keyword}
    free = [
        parameter
        for parameter in entry.parameters
        if parameter.positional and not (parameter.nameable and parameter.name in named)
    ]
    seen: set[str] = set()

    def match(argument: syntax.Argument) -> tuple[str, Parameter, syntax.Expression]:
        if keyword := argument.keyword:
            if keyword.name in seen:
                raise refusal(f"`{keyword.name}` is given twice", "remove one", span=keyword.span)
            seen.add(keyword.name)
            return keyword.name, entry.parameter(keyword), argument.value
        if free:
            return free[0].name, free.pop(0), argument.value
        if entry.rest:
            return entry.rest.name, entry.rest, argument.value
        habit = habits.for_too_many(entry.name, entry.parameter_names)
        hints = habit, f"it is {entry.signature()}; options need their names"
        raise refusal(f"`{entry.name}` takes no more unnamed arguments", *hints, span=argument.value.span)

    matched = each(call.arguments, match)
    needed = [p for p in (*entry.parameters, entry.rest) if p and p.default is REQUIRED]
    if absent := [p for p in needed if not any(p is parameter for _, parameter, _ in matched)]:
        needs = " and ".join(f"`{parameter.name}` ({parameter.kind.description})" for parameter in absent)
        raise refusal(f"`{entry.name}` needs {needs}", f"it is {entry.signature()}", span=call.span)
    return matched


def _kind_of(annotation: Any) -> Kind:
    """The `Kind` of `Annotated[T, kind]`, or of that `| None`."""
    parts = get_args(annotation)
    return parts[-1] if isinstance(parts[-1], Kind) else _kind_of(parts[0])


def _in_python(name: str) -> str:
    return f"{name}_" if name in ("from", "with", "lambda") else name


def _spelt(default: Any) -> str:
    if isinstance(default, str):
        return f'"{default}"'
    return str(default).lower() if isinstance(default, bool | int | float) else ""
