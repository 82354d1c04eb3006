"""Cuts a document into tokens. A slip is reported and read as what was meant, so that one fault gives one error."""

import math
import re
from dataclasses import dataclass

from . import literals
from .diagnostics import Diagnostic, Document, Span
from .slips import LAST_RESORT, SLIPS, Slip, stray, unpaired_quote

VALUES = frozenset({"NAME", "NUMBER", "DURATION", "DATE", "STRING"})
UNREADABLE = "UNREADABLE"  # already reported, and what was meant is unknown


@dataclass(slots=True)
class Token:
    kind: str  # a terminal that the grammar declares, or the keyword or punctuation itself
    text: str
    span: Span

    @property
    def ends_value(self) -> bool:
        return self.kind in VALUES or self.kind in (")", "]", ".", UNREADABLE)


def _groups(patterns: dict[str, str]) -> str:
    return "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())


_COMMON = {"NAME": r"[^\W\d][\w.]*", "bracket": r"[(),\[\]{}$]", "STRING": literals.STRING}
_PROPER = {
    "DATE": rf"{literals.DATE}(?![\w.])",
    "DURATION": rf"{literals.DURATION}(?![\w.])",
    "NUMBER": rf"{literals.NUMBER}(?![\w.])",
    "arrow": "<-",
    "COMPARE": "[<>=!]=|[<>]",
    "operator": r"[-+*/^:&|!~=.]",
}
_SLIPS = {f"slip{n}": pattern for n, pattern in enumerate(SLIPS)}
_EXPLAIN = dict(zip([*_SLIPS, "other"], [*SLIPS.values(), *LAST_RESORT.values()], strict=True))
_REST = {"other": "|".join(LAST_RESORT), "quote": r'"""(?s:.*)|"[^\n}]*', "stray": "."}
# \s takes in non-breaking spaces and carriage returns.
_TOKEN = re.compile(rf"(?:[\s\ufeff]|#[^\r\n]*)*+(?:{_groups(_COMMON | _SLIPS | _PROPER | _REST)}|\Z)")


def tokenize(document: Document) -> tuple[list[Token], list[Diagnostic]]:
    scanner = _Scanner(document)
    for match in _TOKEN.finditer(document.text):
        if group := match.lastgroup:
            scanner.take(group, match[group], Span(document, *match.span(group)))
    _mark_keywords(scanner.tokens)
    return scanner.tokens, scanner.faults


def spellings(text: str) -> list[str]:
    """Each token as it is written, without judging any."""
    words = (match[group] for match in _TOKEN.finditer(text) if (group := match.lastgroup))
    return [part for word in words for part in (("<", "-") if word == "<-" else (word,))]


class _Scanner:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.tokens: list[Token] = []
        self.faults: list[Diagnostic] = []

    def take(self, group: str, text: str, span: Span) -> None:
        if group.isupper():
            self.tokens.append(Token(group, text, span))
            if slip := _impossible(group, text):
                self.faults.append(slip.at(span))
                self.tokens[-1] = Token("NUMBER", "1", span)
        elif group in ("bracket", "operator"):
            self.tokens.append(Token(text, text, span))
            if text == "[":
                self._double_bracket()
        elif group == "arrow":
            self._arrow(span)
        elif group == "quote":
            self.faults.append(unpaired_quote(self.document, span.start))
            self.tokens.append(Token(UNREADABLE, text, span))
        else:
            self._slip(_EXPLAIN.get(group, stray)(text), span)

    def _slip(self, slip: Slip, span: Span) -> None:
        if slip.meant is None:
            # One unquoted path may hold many stray characters.
            if not any(token.kind == UNREADABLE for token in self.tokens[-3:]):
                self.faults.append(slip.at(span))
            self.tokens.append(Token(UNREADABLE, span.text, span))
            return
        self.faults.append(slip.at(span))
        if (meant := _TOKEN.match(slip.meant)) and meant.lastgroup:
            self.take(meant.lastgroup, slip.meant, span)

    def _double_bracket(self) -> None:
        if len(self.tokens) > 2 and self.tokens[-2].kind == "[" and self.tokens[-3].ends_value:
            hint = "take a column with `labs$value`, some events with `labs[condition]`, or one with `first(labs)`"
            span = self.tokens[-2].span.through(self.tokens[-1].span)
            self.faults.append(Slip("`[[` picks nothing out here", hint).at(span))

    def _arrow(self, span: Span) -> None:
        """R's assignment where a definition starts or a space follows; else, as in `time<-1d`, less than minus."""
        before = self.tokens[-3:]
        if before and before[-1].kind == "STRING":
            before.pop()
        at_start = len(before) > 1 and (before[-2].ends_value or before[-2].kind == "{")
        if at_start and before[-1].kind == "NAME":
            self._slip(Slip("a definition is written with `=`, not `<-`", "write `=`", "="), span)
        elif self.document.text[span.end : span.end + 1].isspace():
            hint = "write `=` to set an option, or `< -` to compare with a negative number"
            self._slip(Slip("`<-` is not an operator here", hint, "<"), span)
        else:
            self.take("COMPARE", "<", Span(self.document, span.start, span.start + 1))
            self.take("operator", "-", Span(self.document, span.start + 1, span.end))


def _impossible(kind: str, text: str) -> Slip | None:
    """A literal that is spelt properly and has no value."""
    if kind == "DATE":
        try:
            literals.seconds_of(text)
        except ValueError:
            if "T" in text:
                return Slip(f"there is no such time as `{text}`", "it is year-month-day, then 00:00 to 23:59")
            return Slip(f"there is no such day as `{text}`", "it is year-month-day: check the length of that month")
    elif kind in ("NUMBER", "DURATION") and math.isinf(float(text.rstrip("minhdwoy"))):
        return Slip("this number is too large", "the largest is about 1e308")
    elif "\0" in text:
        return Slip("this text holds a NUL character", "remove it")
    return None


def _mark_keywords(tokens: list[Token]) -> None:
    """A keyword is one only where it can be, so that a column may be called `use` or `include`."""
    in_block = False
    for n, token in enumerate(tokens):
        if token.kind in ("{", "}"):
            in_block = token.kind == "{"
        elif token.kind == "NAME" and token.text in ("in", "include", "exclude", "use", "allow", "because"):
            previous = tokens[n - 1] if n else None
            ahead = [following.kind for following in tokens[n + 1 : n + 3]]
            after_value = previous is not None and previous.ends_value
            starts = previous is None or after_value or previous.kind in ("{", "}")
            if token.text == "in":
                is_keyword = after_value
            elif token.text in ("include", "exclude"):
                is_keyword = (starts and ahead[:1] != ["="]) or ahead == ["STRING", ":"]
            else:
                is_keyword = starts and (not in_block or "=" not in ahead)
            token.kind = token.text if is_keyword else token.kind
