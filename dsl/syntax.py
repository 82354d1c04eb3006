"""The syntax tree. Every part knows where it was written."""

from dataclasses import dataclass

from .diagnostics import Document, Span


@dataclass(frozen=True, slots=True, eq=False)
class Expression:
    span: Span


@dataclass(frozen=True, slots=True, eq=False)
class Name(Expression):
    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Number(Expression):
    value: float


@dataclass(frozen=True, slots=True, eq=False)
class Text(Expression):
    value: str  # without its quotes and escapes


@dataclass(frozen=True, slots=True, eq=False)
class Duration(Expression):
    amount: float
    unit: str  # min, h, d, w, mo or y


@dataclass(frozen=True, slots=True, eq=False)
class Time(Expression):
    seconds: float  # since 1970
    has_time_of_day: bool


@dataclass(frozen=True, slots=True, eq=False)
class Dot(Expression):
    pass


@dataclass(frozen=True, slots=True, eq=False)
class Unary(Expression):
    operator: str  # - or !
    operand: Expression


@dataclass(frozen=True, slots=True, eq=False)
class Binary(Expression):
    operator: str  # + - * / ^ : & |
    left: Expression
    right: Expression

    def chain(self) -> tuple[Expression, list["Binary"]]:
        """`a + b - c` as its first operand and each step after it, so that a long chain needs no deep recursion."""
        steps: list[Binary] = [self]
        while isinstance(left := steps[-1].left, Binary):
            steps.append(left)
        return steps[-1].left, steps[::-1]


@dataclass(frozen=True, slots=True, eq=False)
class Comparison(Expression):
    """A chain: one more operand than operators."""

    operators: tuple[str, ...]  # < <= > >= == != in
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Formula(Expression):
    left: Expression | None
    right: Expression


@dataclass(frozen=True, slots=True, eq=False)
class Argument:
    keyword: Name | None  # also where it was written in quotes
    value: Expression


@dataclass(frozen=True, slots=True, eq=False)
class Call(Expression):
    function: Name
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, slots=True, eq=False)
class List(Expression):
    items: tuple[Argument, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Filter(Expression):
    stream: Expression
    conditions: tuple[Expression, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Column(Expression):
    owner: Expression
    column: Name


@dataclass(frozen=True, slots=True, eq=False)
class Binding:
    span: Span
    name: Name
    label: str | None
    value: Expression


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    span: Span
    include: bool
    label: str
    condition: Expression


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    span: Span
    kind: Name
    title: str | None
    entries: tuple[Binding | Rule, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Use:
    span: Span
    target: Text


@dataclass(frozen=True, slots=True, eq=False)
class Waiver:
    span: Span
    kind: Name
    names: tuple[Name, ...]
    reason: str


@dataclass(frozen=True, slots=True, eq=False)
class File:
    document: Document
    statements: tuple[Use | Block | Waiver, ...]
