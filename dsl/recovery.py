"""Finds every syntax error of a file that does not parse, by cutting it into statements and trying each alone."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from . import phrases
from .builder import Start, Stuck, build
from .causes import diagnose, fault_at, unexpected
from .diagnostics import Diagnostic, Document, Span
from .syntax import Block, File, Use
from .tokens import UNREADABLE, Token, tokenize

_MOST_REPAIRS = 5  # in one statement, which is read again after each
_SIGHT = 200  # tokens


def faults_of_expression(document: Document, tokens: list[Token]) -> list[Diagnostic]:
    if not tokens:
        return [Diagnostic("a value is missing", ('write one, such as `5`, `1y` or `"text"`',), Span(document, 0, 0))]
    return list(_faults(tokens, "expression"))


def faults_of_file(tokens: list[Token], stuck_at: int) -> list[Diagnostic]:
    faults = list(_block_faults(list(statements_of(tokens))))
    if faults or any(token.kind == UNREADABLE for token in tokens):
        return faults
    return [unexpected(tokens[min(stuck_at, len(tokens) - 1)])]


def salvage(document: Document) -> File:
    """The `use`s, bindings and rules that parse, for an editor. Each entry is given a block of its own."""
    found: list[Use | Block] = []
    opening: list[Token] = []
    for statement in statements_of(tokenize(document)[0]):
        with suppress(Stuck):
            if _opens_block(statement, 0):
                opening = statement
            elif statement[0].kind == "use":
                found += build(statement, "file")
            elif opening:
                found += build([*opening, *statement, Token("}", "}", statement[-1].span)], "file")
    return File(document, tuple(found))


def _block_faults(statements: list[list[Token]]) -> Iterator[Diagnostic]:
    brace: Token | None = None  # of the open block
    excused = False  # a fault has been reported that leaves it unclear whether a block is open
    for n, statement in enumerate(statements):
        first, kinds = statement[0], [token.kind for token in statement]
        if first.kind in ("use", "allow") and brace and _closed_later(statements[n:]):
            yield fault_at(first, f"`{first.text}` cannot stand inside a block", "move it past the block's `}`")
        elif _opens_block(statement, 0) or first.kind in ("use", "allow"):
            if brace and not excused:
                yield _unclosed(brace, first)
            brace, excused = next((token for token in statement if token.kind == "{"), None), False
            if kinds[1:2] == ["="]:
                yield fault_at(statement[1], "a block takes no `=`", f"write `{first.text} {{`")
            elif not brace:
                yield from _faults(statement, "file")
        elif first.kind == "}":
            if not brace and not excused:
                yield fault_at(first, "this `}` closes no block", "delete it, or the earlier `}` that came too soon")
            brace, excused = None, False
        elif brace or excused:
            yield from _faults(statement, "file", inside_block=True)
        else:
            excused = True
            if UNREADABLE not in kinds:
                yield _outside(statement)
        excused |= UNREADABLE in kinds and statement is statements[-1]
    if brace and not excused:
        yield _unclosed(brace, None)


def _closed_later(statements: list[list[Token]]) -> bool:
    edges = (statement for statement in statements if statement[0].kind == "}" or _opens_block(statement, 0))
    return next((edge[0].kind == "}" for edge in edges), False)


def _unclosed(brace: Token, following: Token | None) -> Diagnostic:
    place = f"before `{following.text}` on line {following.span.line}" if following else "at the end of the block"
    return fault_at(brace, "this `{` is never closed", f"add `}}` {place}")


def _outside(statement: list[Token]) -> Diagnostic:
    first, kinds = statement[0], [token.kind for token in statement]
    if kinds in (["NAME"], ["NAME", "STRING"]):
        return fault_at(first, f"`{first.text}` is not followed by `{{`", "a block is written `features { ... }`")
    if hint := phrases.at_the_start(statement):
        return fault_at(first, "a study is not a script", hint)
    if kinds[:2] == ["NAME", ":"]:
        return fault_at(statement[1], "a block takes no `:`", f"write `{first.text} {{ ... }}`")
    block = "cohort" if first.kind in ("include", "exclude") else "features"
    hints = f"put it inside one, such as `{block} {{ ... }}`", "or, if it is a remark, start the line with `#`"
    return fault_at(first, "this stands outside any block", *hints)


def _faults(statement: list[Token], start: Start, inside_block: bool = False) -> Iterator[Diagnostic]:
    if any(token.kind == UNREADABLE for token in statement):
        return
    span = statement[0].span
    before = [Token("NAME", "block", span), Token("{", "{", span)] if inside_block else []
    after = [Token("}", "}", span)] if inside_block else []
    for _ in range(_MOST_REPAIRS):
        try:
            build(before + statement + after, start)
            return
        except Stuck as stuck:
            fault = diagnose(statement, min(stuck.position - len(before), len(statement)), inside_block)
        yield fault.diagnostic
        if not fault.repaired:
            return
        statement = fault.repaired


def statements_of(tokens: list[Token]) -> Iterator[list[Token]]:
    """Each block's opening, each `}`, each definition or rule, each `use` and each waiver."""
    start, depth, braces = 0, 0, 0
    in_header = False
    for n, token in enumerate(tokens):
        if n > start and not in_header:
            ended = tokens[start].kind == "}" or _opens_block(tokens, start)
            if ended or (not braces and _starts_statement(tokens, n, tokens[start], depth)):
                yield tokens[start:n]
                start, depth, braces = n, 0, 0
        if n == start:
            in_header = _opens_block(tokens, n)
        if in_header:
            in_header = token.kind != "{"
        elif n > start:
            braces += (token.kind == "{") - (token.kind == "}")
        depth = max(0, depth + _nesting(token))
    if tokens:
        yield tokens[start:]


def _opens_block(tokens: list[Token], n: int) -> bool:
    kinds = [token.kind for token in tokens[n : n + 3]]
    if kinds == ["NAME", "=", "{"]:
        return tokens[n].span.column == 1
    return (kinds[:2] == ["NAME", "{"] and tokens[n].text != "else") or kinds == ["NAME", "STRING", "{"]


def _starts_statement(tokens: list[Token], n: int, first: Token, depth: int) -> bool:
    token, previous = tokens[n], tokens[n - 1]
    if token.kind in ("}", "use", "allow", "include", "exclude") or _opens_block(tokens, n):
        return True
    if token.kind != "NAME":
        return False
    kinds = [following.kind for following in tokens[n + 1 : n + 3]]
    defines = kinds[:1] == ["="] or kinds == ["STRING", "="]
    # Layout means nothing to the grammar, but it shows what the author meant.
    new_line = "\n" in token.span.document.text[previous.span.end : token.span.start]
    aligned = new_line and token.span.column <= first.span.column
    if depth:
        return defines and aligned and (token.span.column > 1 or previous.kind not in (",", "(", "["))
    if aligned:
        return defines or previous.ends_value
    if previous.kind == ",":
        return defines and not _bracket_closes(tokens[n : n + _SIGHT])
    return defines and previous.ends_value and (new_line or previous is not first)


def _bracket_closes(tokens: list[Token]) -> bool:
    """Whether these look like arguments whose opening bracket was forgotten."""
    return any(depth < 0 for depth in accumulate(map(_nesting, tokens)))


def _nesting(token: Token) -> int:
    return (token.kind in ("(", "[")) - (token.kind in (")", "]"))
