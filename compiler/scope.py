"""The meaning of an expression."""

from dataclasses import dataclass, replace
from itertools import pairwise

from ..dsl import syntax
from ..dsl.diagnostics import Span, StudyError, did_you_mean, refusal
from . import operators
from .faults import UnboundName, each
from .functions import apply
from .limits import check_size
from .meanings import Event, Items, Meaning, Series, Streamed, Tabled, mismatch, node_of, shortened
from .names import Names
from .nodes import call, constant, joined, negated
from .operators import Operand
from .plan import CodeList, Constant, Filter, Matches, Node, Reduce, Role, Stream, Type, Value, Variable, in_hash_order
from .program import Program
from .windows import filtered


@dataclass(frozen=True)
class Scope:
    """The study's names and, inside `[...]`, the stream whose columns come before them."""

    names: Names
    stream: Streamed | None = None

    @staticmethod
    def of(program: Program) -> "Scope":
        return Scope(Names(program, lambda names, expression: Scope(names).meaning(expression)))

    def with_index(self, kind: Type) -> "Scope":
        return Scope(self.names.with_index(kind))

    def inside(self, stream: Streamed | None) -> "Scope":
        return replace(self, stream=stream)

    def meaning(self, expression: syntax.Expression) -> Meaning:
        with self.names.program.effort.reading(expression.span):
            meaning = self._meaning(expression)
        if isinstance(node := node_of(meaning), Node):
            check_size(node, expression.span)
            _check_families(node, expression.span)
            self.names.spans[node].append(expression.span)
        return meaning

    def operand(self, expression: syntax.Expression) -> Operand:
        return Operand(self.meaning(expression), expression.span)

    def _meaning(self, expression: syntax.Expression) -> Meaning:
        match expression:
            case syntax.Name():
                return self._name(expression)
            case syntax.Number() | syntax.Text():
                return constant(expression.value)
            case syntax.Duration():
                return operators.duration(expression.amount, expression.unit)
            case syntax.Time():
                return constant(expression.seconds, Type.DATETIME if expression.has_time_of_day else Type.DATE)
            case syntax.Unary(operator="!"):
                return negated(self.operand(expression.operand).flag())
            case syntax.Unary():
                return operators.negative(self.operand(expression.operand))
            case syntax.Binary():
                return self._binary(expression)
            case syntax.Comparison():
                pairs = zip(expression.operators, pairwise(each(expression.operands, self.operand)), strict=True)
                return joined("and", [self._compare(operator, *pair) for operator, pair in pairs])
            case syntax.Call():
                return apply(self, expression)
            case syntax.List():
                return Items(expression.items)
            case syntax.Filter():
                return self._filter(expression)
            case syntax.Column():
                return self._column(expression)
            case syntax.Formula():
                return expression
        raise refusal("`.` stands for all features, and belongs in a formula", span=expression.span)

    def _name(self, name: syntax.Name) -> Meaning:
        if self.stream is None:
            return self.names.meaning(name.name, name.span)
        if name.name in self.stream.columns:
            if self.names.has(name.name):
                message = f"here `{name.name}` is the stream's column, which hides the study's `{name.name}`"
                self.names.program.faults.warn(message, "rename one of the two", span=name.span)
            return self.stream.columns[name.name]
        try:
            return self.names.meaning(name.name, name.span)
        except UnboundName:
            definition = self.names.program.definitions.get(name.name)
            if definition is None:
                raise self.names.unbound(name.name, name.span, tuple(self.stream.columns)) from None
        # A named window or condition takes its columns from the stream that it is used on.
        narrowed = self.names.used_as_condition.setdefault(definition, None)
        meaning = self.meaning(definition.expression)
        if narrowed is None and isinstance(meaning, Value) and meaning.type is Type.FLAG:
            base = self.stream.node.stream if isinstance(self.stream.node, Filter) else self.stream.node
            self.names.used_as_condition[definition] = filtered(base, [meaning], None, definition.expression.span)
        return meaning

    def _binary(self, expression: syntax.Binary) -> Meaning:
        first, rest = expression.chain()
        result, *others = each([first, *(step.right for step in rest)], self.operand)
        for step, right in zip(rest, others, strict=True):
            result = Operand(operators.binary(step.operator, result, right), step.span)
            if isinstance(node := node_of(result.meaning), Node):
                check_size(node, step.span)
        return result.meaning

    def _compare(self, operator: str, left: Operand, right: Operand) -> Value:
        if operator != "in":
            if self.stream and isinstance(left.meaning, Series):
                hint = f"for each event's own value, write the bare name: {left.span.text.rpartition('$')[2]}"
                raise mismatch(
                    "a value", left.meaning, left.span, hint, f"or summarise it: max({shortened(left.span)})"
                )
            if isinstance(node_of(right.meaning), CodeList | Items):
                raise mismatch("a value", right.meaning, right.span, f"write {shortened(left.span)} in ...")
            self._warn_of_habit(right)
            return operators.comparison(operator, left, right)
        if isinstance(codes := node_of(right.meaning), CodeList):
            return self.matches(left, codes)
        if not isinstance(right.meaning, Items):
            raise mismatch("a list or a code list", right.meaning, right.span, 'write a list as ["a", "b"]')
        choices = each((item.value for item in right.meaning.items), self.operand)
        if not choices:
            raise refusal("nothing is in an empty list", "list at least one value", span=right.span)
        tests = each(choices, lambda choice: operators.comparison("==", left, choice))
        values = in_hash_order(choice.meaning for choice in choices)
        if len(values) > 1 and all(isinstance(v, Constant) and v.type is left.meaning.type for v in values):
            return call("in", Type.FLAG, left.meaning, *values)
        return joined("or", tests)

    def _warn_of_habit(self, right: Operand) -> None:
        """Of a comparison that is valid, and that may have been meant as something else."""
        warn = self.names.program.faults.warn
        if right.span.document.text.startswith("<-", right.span.start - 1):
            hint = "write `< -` to compare with a negative number, or `=` to give a value"
            warn('`<-` is read here as "less than minus"', hint, span=right.span)
        elif right.span.text == '""' or (right.span.text == '"NA"' and self.stream is None):  # a code may be NA
            warn(f"no missing value equals {right.span.text}", "test with missing(x)", span=right.span)

    def matches(self, code: Operand, codes: CodeList) -> Value:
        value = code.value()
        if value.type is not Type.TEXT:
            raise mismatch("text", value, code.span, "codes are always text: declare the column as `text`")
        # Which ICD version a code is of is a matter of the event that it comes from.
        if isinstance(value, Reduce) and _is_code(value.value) and "system" in value.stream.roles:
            return value.replace(type=Type.FLAG, value=_in_own_system(value.stream, codes))
        if _is_code(value) and self.stream:
            return _in_own_system(self.stream.node, codes)
        return Matches(type=Type.FLAG, value=value, codes=codes)

    def _filter(self, expression: syntax.Filter) -> Streamed:
        stream = self.inside(None).meaning(expression.stream)
        if not isinstance(stream, Streamed):
            hint = "put the conditions before `$`" if isinstance(stream, Series) else "only streams take [conditions]"
            if isinstance(stream, Tabled):
                column = expression.conditions[0]
                name = column.value if isinstance(column, syntax.Text) else "column"
                hint = f'write {shortened(expression.stream.span)}${name}; to choose patients, include "Label": flag'
            if isinstance(stream, Value) and stream.families:
                hint = f"write member({shortened(expression.stream.span)}, {shortened(expression.conditions[0].span)})"
            raise mismatch("a stream of events", stream, expression.stream.span, hint)
        flags = each(expression.conditions, self.inside(stream).condition)
        return replace(stream, node=filtered(stream.node, flags, self.names.clock(), expression.span))

    def condition(self, expression: syntax.Expression) -> Value:
        assert self.stream is not None
        operand = self.operand(expression)
        if isinstance(codes := node_of(operand.meaning), CodeList):
            if "code" not in self.stream.columns:
                hint = 'declare one with code = "the column", or write column in list'
                raise refusal("this stream has no `code` to look up in a code list", hint, span=expression.span)
            return self.matches(Operand(self.stream.columns["code"], expression.span), codes)
        if isinstance(operand.meaning, Constant) and operand.meaning.type is not Type.FLAG:
            text = operand.meaning.type is Type.TEXT
            hint = f"write code == {expression.span.text}" if text else "for one event, use first(...) or last(...)"
            raise mismatch("a condition", operand.meaning, expression.span, hint)
        return operand.condition()

    def _column(self, expression: syntax.Column) -> Meaning:
        owner = self.inside(None).meaning(expression.owner)
        if not isinstance(owner, Streamed | Event | Tabled):
            raise mismatch("a stream, an event or a table before `$`", owner, expression.owner.span, "remove the `$`")
        columns = owner.stream.columns if isinstance(owner, Event) else owner.columns
        value = columns.get(expression.column.name)
        if value is None:
            raise _no_such_column(expression.column, tuple(columns))
        if isinstance(owner, Event):
            return owner.read(value, expression.span)
        return Series(owner, value) if isinstance(owner, Streamed) else value


def _check_families(node: Node, span: Span) -> None:
    """A family can be a feature or a term, and arithmetic applies to each member. Nothing else takes one."""
    if isinstance(node, Value):
        if len({len(family.by) for family in node.families}) > 1:
            raise refusal("these families are `by` different numbers of columns", "give them the same", span=span)
        if node.families and (node.type is Type.TEXT or node.per_event):
            hint = (
                'for a flag per text, put it in `by`: any(stream, by = [code, column]); or use member(family, "value")'
            )
            raise refusal("a family cannot be text, nor be compared with an event's column", hint, span=span)
    elif not (isinstance(node, Variable) and node.basis in (None, "scale")):
        for child in node.children:
            if isinstance(child, Value) and child.families:
                raise mismatch(
                    "one value, and not a family, in here", child, span, 'choose one: member(family, "value")'
                )


def _is_code(value: Value | None) -> bool:
    return isinstance(value, Role) and value.name == "code"


def _in_own_system(stream: Stream, codes: CodeList) -> Matches:
    system = Role(type=kind, name="system") if (kind := stream.roles.get("system")) else None
    return Matches(type=Type.FLAG, value=Role(type=Type.TEXT, name="code"), codes=codes, system=system)


def _no_such_column(column: syntax.Name, columns: tuple[str, ...]) -> StudyError:
    declare = f"its columns are {', '.join(columns)}; declare any other where the table is named"
    return refusal(f"there is no column `{column.name}`", did_you_mean(column.name, columns), declare, span=column.span)
