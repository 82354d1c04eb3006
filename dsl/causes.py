"""Says why one statement does not parse, from the place where the grammar got stuck."""

from dataclasses import dataclass
from typing import NamedTuple

from . import phrases
from .diagnostics import Diagnostic
from .tokens import VALUES, Token

_CLOSER = {"(": ")", "[": "]"}
_WORDS = {"and": "&", "or": "|", "not": "!"}
_FORMS = {
    "use": ("`use` takes one file's name, in double quotes", 'write `use "site.study"`'),
    "allow": ("this waiver is incomplete", 'write `allow lookahead(name) because "your reason"`'),
}


class Fault(NamedTuple):
    diagnostic: Diagnostic
    repaired: list[Token] | None = None  # the statement as it was meant, where that is clear


def fault_at(token: Token, message: str, *hints: str) -> Diagnostic:
    return Diagnostic(message, hints, token.span)


def unexpected(token: Token) -> Diagnostic:
    return fault_at(token, f"{_shown(token)} cannot stand here", "delete it, or add what is missing before it")


def diagnose(tokens: list[Token], position: int, is_entry: bool) -> Fault:
    """`position` is the token that the grammar would not take, or the length of a statement that ends too soon."""
    place = _Place(tokens, position, is_entry)
    causes = (_wrong_form, _wrong_start, _habit, _unbalanced, _equals, _missing_value, _missing_joint)
    return next(filter(None, (cause(place) for cause in causes)), None) or Fault(unexpected(place.token))


@dataclass(frozen=True)
class _Place:
    tokens: list[Token]
    position: int
    is_entry: bool

    @property
    def ended(self) -> bool:
        return self.position == len(self.tokens)

    @property
    def token(self) -> Token:
        return self.tokens[self.position - self.ended]

    @property
    def previous(self) -> Token:
        return self.tokens[max(0, self.position - 1)]

    @property
    def opener(self) -> int | None:
        """The position of the innermost bracket that is open here."""
        opened: list[int] = []
        for n, token in enumerate(self.tokens[: self.position]):
            if token.kind in _CLOSER:
                opened.append(n)
            elif token.kind in _CLOSER.values():
                opened.pop()
        return opened[-1] if opened else None

    def spliced(self, start: int, end: int, kind: str = "") -> list[Token]:
        return self.tokens[:start] + [Token(kind, kind, self.token.span)] * bool(kind) + self.tokens[end:]


def _shown(token: Token) -> str:
    text = token.span.text
    return f"`{text}`" if len(text) <= 30 and "\n" not in text else "this text"


def _wrong_form(place: _Place) -> Fault | None:
    first = place.tokens[0]
    if first.kind in _FORMS:
        return Fault(fault_at(place.token, *_FORMS[first.kind]))
    if first.kind in ("include", "exclude") and place.position <= 2:
        label = place.previous.text if place.position == 2 else '"Adults"'
        message = "a rule's label is followed by `:`" if place.position == 2 else "a rule needs a label in quotes"
        return Fault(fault_at(place.token, message, f"write `{first.text} {label}: ...`"))
    return None


def _wrong_start(place: _Place) -> Fault | None:
    first, kinds = place.tokens[0], [token.kind for token in place.tokens[: place.position]]
    if not place.is_entry or kinds not in ([], ["NAME"], ["NAME", "STRING"]):
        return None
    if not kinds:
        hint = 'write `name = ...`, or `name "Label" = ...`; a name starts with a letter'
        return Fault(fault_at(first, f"a definition starts with a name, not with {_shown(first)}", hint))
    if place.token.kind == ":" and len(kinds) == 2:
        return Fault(fault_at(first, f"`{first.text}` is not a kind of rule", "write `include` or `exclude`"))
    if place.token.text in (":", "=="):
        diagnostic = fault_at(place.token, f"a definition is written with `=`, not `{place.token.text}`", "write `=`")
        return Fault(diagnostic, place.spliced(place.position, place.position + 1, "="))
    if not place.ended and place.token.kind in ("NAME", "-") and any(token.kind == "=" for token in place.tokens[2:4]):
        return Fault(fault_at(place.token, "a name is one word", "join its parts with `_`"))
    hint = phrases.at_the_start(place.tokens) or "a definition is written `name = ...`"
    return Fault(fault_at(first, f"`{first.text}` is not followed by `=`", hint))


def _habit(place: _Place) -> Fault | None:
    """What R or everyday English would have taken."""
    read, token = place.tokens[: place.position + 1], place.token
    for n, word in enumerate(read):
        if word.kind == "NAME" and word.text == "if":
            return Fault(fault_at(word, "there is no `if ... else` here", "write `if_else(condition, yes, no)`"))
        if word.kind == "NAME" and word.text == "function":
            return Fault(fault_at(word, "a study cannot define functions", "give the value a name, and reuse the name"))
        if word.kind != "NAME" or n < place.position - 2:
            continue
        if found := phrases.in_a_value(place.tokens[n:]):
            return Fault(fault_at(word, f"there is no `{found[0]}`", found[1]))
        if word.text.lower() in _WORDS:
            meant = _WORDS[word.text.lower()]
            diagnostic = fault_at(word, f"`{word.text}` is not an operator here", f"write `{meant}`")
            return Fault(diagnostic, place.spliced(n, n + 1, meant))
    if not place.ended and (dot := _dot_before_name(place)):
        return dot
    if token.kind == ":" and place.previous.kind == ":" and not place.ended:
        return Fault(fault_at(token, "functions belong to no package here", "delete the package's name and `::`"))
    if token.kind == "," and place.opener is None and token is place.tokens[-1] and place.is_entry:
        return Fault(fault_at(token, "definitions need no comma between them", "delete it"))
    return None


def _dot_before_name(place: _Place) -> Fault | None:
    """As in dplyr's `.default`, and Python's `last(labs).value`."""
    for n in range(max(1, place.position - 1), min(place.position + 1, len(place.tokens) - 1)):
        before, dot, name = place.tokens[n - 1 : n + 2]
        if (dot.kind, name.kind) == (".", "NAME") and dot.span.end == name.span.start:
            hint = f"write `${name.text}` for a column, or `{name.text}(...)` around the value for a function"
            hint = hint if before.ends_value else f"write `{name.text}`"
            return Fault(fault_at(dot, "a name cannot start with a dot", hint))
    return None


def _unbalanced(place: _Place) -> Fault | None:
    opened: list[Token] = []
    for token in place.tokens:
        if token.kind in _CLOSER:
            opened.append(token)
        elif token.kind in _CLOSER.values():
            if not opened:
                hint = "delete it, or add the bracket that should open it"
                return Fault(fault_at(token, f"this `{token.kind}` closes nothing", hint))
            if _CLOSER[opened[-1].kind] != token.kind:
                return Fault(_mismatched(place.tokens, opened[-1], token))
            opened.pop()
    if not opened:
        return None
    last, closer = place.previous, _CLOSER[opened[-1].kind]
    hint = f"add `{closer}` where it should end: at the latest, after {_shown(last)} on line {last.span.line}"
    return Fault(fault_at(opened[-1], f"this `{opened[-1].kind}` is never closed", hint))


def _mismatched(tokens: list[Token], opener: Token, closer: Token) -> Diagnostic:
    def surplus(bracket: str) -> int:
        return sum((token.kind == bracket) - (token.kind == _CLOSER[bracket]) for token in tokens)

    wanted, where = _CLOSER[opener.kind], f"the `{closer.kind}` on line {closer.span.line}, column {closer.span.column}"
    overclosed = surplus("(" if closer.kind == ")" else "[") < 0
    if overclosed and surplus(opener.kind) <= 0:
        return fault_at(
            closer, f"this `{closer.kind}` closes nothing", "delete it, or add the bracket that should open it"
        )
    hint = f"change {where} to `{wanted}`" if overclosed else f"add `{wanted}` before {where}"
    return fault_at(opener, f"this `{opener.kind}` is never closed", hint)


def _equals(place: _Place) -> Fault | None:
    if place.ended or place.token.kind != "=" or not place.previous.ends_value:
        return None
    diagnostic = fault_at(place.token, "`=` defines a name; it does not compare", "to ask if two are equal, write `==`")
    repaired = place.spliced(place.position, place.position + 1, "COMPARE")
    return Fault(diagnostic, repaired)


def _missing_value(place: _Place) -> Fault | None:
    token, previous = place.token, place.previous
    if place.position == 0 or previous.ends_value:
        return None
    if previous.kind == "$":
        return Fault(fault_at(previous, "`$` is not followed by a column's name", "write it bare, as in `$value`"))
    if token.kind == "{":
        return Fault(fault_at(token, "braces enclose blocks, not values", "a list is written `[1, 2]`"))
    if previous.kind == "[" and token.kind in ("]", ","):
        return Fault(fault_at(previous, "a condition is missing after `[`", "write one, as in `labs[time <= index]`"))
    if previous.kind == ",":
        return Fault(fault_at(previous, "nothing follows this comma", "delete it, or add what is missing"))
    hint = "add it" if previous.kind in ("=", ":", "~", "(") else f"add it, or delete the {_shown(previous)}"
    if not place.ended and token.kind == "COMPARE" and previous.kind in ("&", "|"):
        hint = "say again what is compared, or chain the bounds: `18 <= age < 65`"
    elif not place.ended and token.kind == "=" and previous.text in ("<", ">", "!", "="):
        hint = f"write `{previous.text}=` with no space"
    return Fault(fault_at(previous, f"a value is missing after {_shown(previous)}", hint))


def _missing_joint(place: _Place) -> Fault | None:
    """Two values stand side by side."""
    token, previous, opener = place.token, place.previous, place.opener
    at_top = opener is None and place.is_entry and place.position > 2
    if at_top and previous.kind in ("NAME", "STRING") and place.tokens[place.position - 2].ends_value:
        # The grammar took the second value for the start of the next definition.
        return _missing_joint(_Place(place.tokens, place.position - 1, place.is_entry))
    if place.ended or place.position == 0:
        return None
    if token.kind == "," and opener is None and place.tokens[0].kind in ("include", "exclude"):
        return Fault(fault_at(token, "a rule has one condition", "join them with `&`, or write a rule for each"))
    if token.kind == ",":
        return Fault(fault_at(token, "several values need square brackets", "a list is written `[1, 2]`"))
    if token.kind not in VALUES | {"(", "!"}:
        return None
    between = f"between {_shown(previous)} and {_shown(token)}"
    in_formula = any(earlier.kind == "~" for earlier in _argument_so_far(place))
    is_option = [following.kind for following in place.tokens[place.position + 1 : place.position + 2]] == ["="]
    if opener is not None and (is_option or not in_formula or place.tokens[opener - 1].text == "case"):
        diagnostic = fault_at(token, f"a comma is missing {between}", f"add `,` after {_shown(previous)}")
        return Fault(diagnostic, place.spliced(place.position, place.position, ","))
    hint = (
        "join the terms with `+`"
        if in_formula
        else "add one, such as `&` or `+`; or, if this is text, put it in quotes"
    )
    return Fault(fault_at(token, f"an operator is missing {between}", hint))


def _argument_so_far(place: _Place) -> list[Token]:
    """The tokens since the last comma or open bracket, without those in brackets of their own."""
    found, depth = [], 0
    for token in reversed(place.tokens[: place.position]):
        depth += (token.kind in _CLOSER.values()) - (token.kind in _CLOSER)
        if depth < 0 or (depth == 0 and token.kind == ","):
            break
        if depth == 0:
            found.append(token)
    return found
