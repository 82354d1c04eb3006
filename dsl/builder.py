"""Runs the grammar over tokens, and builds the syntax tree as each rule is recognised: nothing recurses."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from lark import Lark, Transformer

from . import literals, syntax
from .diagnostics import Span
from .tokens import Token

Start = Literal["file", "expression"]
Parts = list[Any]


class Stuck(Exception):
    """The grammar cannot take the token at `position`, or the tokens end too soon."""

    def __init__(self, position: int) -> None:
        self.position = position


def build(tokens: Sequence[Token], start: Start) -> Any:
    """Steps through lark's table. Its own loop would hash a rule at each step, which doubles the time."""
    table, first, last = _table(start)
    states, values = [first], []
    for position, token in enumerate([*tokens, None]):
        kind = token.kind if token else "$END"
        while isinstance(step := table[states[-1]].get(kind), tuple):
            size, reduce, rule = step
            if reduce is None:
                states[-1] = table[states[-2]][rule]
            else:
                keep = len(values) - size
                values[keep:] = [reduce(values[keep:])]
                states[keep + 1 :] = [table[states[keep]][rule]]
            if token is None and states[-1] == last:
                return values[-1]
        if step is None:
            raise Stuck(position)
        states.append(step)
        values.append(token)


@cache
def _table(start: Start) -> tuple[dict[int, dict[str, Any]], int, int]:
    """With its first and last states. A symbol leads to a state, or to a rule's size, builder and name."""
    parser = _grammar()
    kinds = {terminal.name: terminal.pattern.value for terminal in parser.terminals}
    setup: Any = parser.parse_interactive(start=start).parser_state.parse_conf

    def step(to: Any) -> Any:
        if isinstance(to, int):
            return to
        passes_on = to.options.expand1 and len(to.expansion) == 1 and not to.alias  # as `?sum: product` does
        return len(to.expansion), None if passes_on else setup.callbacks[to], f"<{to.origin.name}>"

    rules = {str(rule.origin.name): f"<{rule.origin.name}>" for rule in parser.rules}  # apart from keywords
    symbols = kinds | rules
    table = {
        state: {symbols.get(name, str(name)): step(to) for name, (_, to) in steps.items()}
        for state, steps in setup.states.items()
    }
    return table, setup.start_state, setup.end_state


@cache
def _grammar() -> Lark:
    text = Path(__file__).with_name("grammar.lark").read_text("utf-8")
    starts = ["file", "expression"]
    return Lark(text, parser="lalr", lexer="basic", start=starts, keep_all_tokens=True, transformer=_Builder())


def _name(token: Token) -> syntax.Name:
    return syntax.Name(token.span, literals.text_of(token.text) if token.kind == "STRING" else token.text)


def _label(token: Token | None) -> str | None:
    return token and literals.text_of(token.text)


def _whole(parts: Parts) -> Span:
    return parts[0].span.through(parts[-1].span)


class _Builder(Transformer):
    """One method for each rule or alias of the grammar."""

    def file(self, parts: Parts) -> tuple[syntax.Use | syntax.Block | syntax.Waiver, ...]:
        return tuple(parts)

    def use(self, parts: Parts) -> syntax.Use:
        return syntax.Use(_whole(parts), self.text(parts[1:]))

    def block(self, parts: Parts) -> syntax.Block:
        return syntax.Block(_whole(parts), _name(parts[0]), _label(parts[1]), tuple(parts[3:-1]))

    def waiver(self, parts: Parts) -> syntax.Waiver:
        names = tuple(map(_name, parts[3:-3:2]))
        return syntax.Waiver(_whole(parts), _name(parts[1]), names, literals.text_of(parts[-1].text))

    def binding(self, parts: Parts) -> syntax.Binding:
        return syntax.Binding(_whole(parts), _name(parts[0]), _label(parts[1]), parts[3])

    def rule(self, parts: Parts) -> syntax.Rule:
        return syntax.Rule(_whole(parts), parts[0].kind == "include", literals.text_of(parts[1].text), parts[3])

    def formula(self, parts: Parts) -> syntax.Formula:
        return syntax.Formula(_whole(parts if parts[0] else parts[1:]), parts[0], parts[2])

    def binary(self, parts: Parts) -> syntax.Binary:
        return syntax.Binary(_whole(parts), parts[1].text, parts[0], parts[2])

    def unary(self, parts: Parts) -> syntax.Unary:
        return syntax.Unary(_whole(parts), parts[0].text, parts[1])

    def comparison(self, parts: Parts) -> syntax.Comparison:
        return syntax.Comparison(_whole(parts), tuple(token.text for token in parts[1::2]), tuple(parts[::2]))

    def name(self, parts: Parts) -> syntax.Name:
        return _name(parts[0])

    def number(self, parts: Parts) -> syntax.Number:
        return syntax.Number(parts[0].span, float(parts[0].text))

    def duration(self, parts: Parts) -> syntax.Duration:
        return syntax.Duration(parts[0].span, *literals.amount_and_unit(parts[0].text))

    def time(self, parts: Parts) -> syntax.Time:
        return syntax.Time(parts[0].span, literals.seconds_of(parts[0].text), "T" in parts[0].text)

    def text(self, parts: Parts) -> syntax.Text:
        return syntax.Text(parts[0].span, literals.text_of(parts[0].text))

    def dot(self, parts: Parts) -> syntax.Dot:
        return syntax.Dot(parts[0].span)

    def call(self, parts: Parts) -> syntax.Call:
        return syntax.Call(_whole(parts), _name(parts[0]), tuple(parts[2:-1:2]))

    def list(self, parts: Parts) -> syntax.List:
        return syntax.List(_whole(parts), tuple(parts[1:-1:2]))

    def group(self, parts: Parts) -> syntax.Expression:
        return replace(parts[1], span=_whole(parts))

    def filter(self, parts: Parts) -> syntax.Filter:
        return syntax.Filter(_whole(parts), parts[0], tuple(parts[2:-1:2]))

    def column(self, parts: Parts) -> syntax.Column:
        return syntax.Column(_whole(parts), parts[0], _name(parts[2]))

    def argument(self, parts: Parts) -> syntax.Argument:
        return syntax.Argument(_name(parts[0]) if len(parts) > 1 else None, parts[-1])
