"""What surrounds a place in a study that is still being typed."""

from dataclasses import dataclass

from .builder import Stuck, build
from .diagnostics import Document, Span
from .recovery import statements_of
from .syntax import Expression
from .tokens import UNREADABLE, Token, tokenize

_NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}


@dataclass(frozen=True)
class Bracket:
    """One that is open at the cursor."""

    function: str | None  # whose call it opens
    subject: Expression | None  # the stream that it filters, or the call's first argument if that is complete
    keywords: frozenset[str]  # the arguments that are named before the cursor


@dataclass(frozen=True)
class Cursor:
    word: Span  # the name that it touches, or nothing
    quoted: Token | None  # the text that it is in
    in_comment: bool
    block: str | None
    before: list[Token]  # of its statement, up to the word
    following: str  # the kind of the token after the word

    @staticmethod
    def at(document: Document, offset: int) -> "Cursor":
        tokens = tokenize(document)[0]
        names = (t.span for t in tokens if t.span.start <= offset <= t.span.end and t.span.text[0].isidentifier())
        word = next(names, Span(document, offset, offset))
        earlier = [token for token in tokens if token.span.start < word.start]
        last = earlier[-1] if earlier else None
        is_open = last and last.kind == UNREADABLE and last.text.startswith('"') and offset <= last.span.end
        quoted = last if is_open or (last and last.kind == "STRING" and offset < last.span.end) else None
        since = document.text[last.span.end if last else 0 : offset]
        statements = list(statements_of([*earlier, Token("NAME", "", word)]))
        edge = next((s for s in reversed(statements) if s[-1].kind == "{" or s[0].kind == "}"), None)
        block = edge[0].text if edge and edge[-1].kind == "{" else None
        following = next((token.kind for token in tokens if token.span.start >= word.end), "")
        return Cursor(word, quoted, "#" in since.rpartition("\n")[2], block, statements[-1][:-1], following)

    @property
    def previous(self) -> str:
        return self.before[-1].kind if self.before else ""

    def owner(self) -> Expression | None:
        """What stands before the `$` that precedes the word."""
        return _operand_ending(self.before[:-1])

    def brackets(self) -> list[Bracket]:
        """Innermost first."""
        opened: list[list[int]] = []  # each bracket's position, and then those of its commas and `=`s
        for n, token in enumerate(self.before):
            if token.kind in ("(", "["):
                opened.append([n])
            elif opened and token.kind in (")", "]"):
                opened.pop()
            elif opened and token.kind in (",", "="):
                opened[-1].append(n)
        return [self._bracket(start, marks) for start, *marks in reversed(opened)]

    def _bracket(self, start: int, marks: list[int]) -> Bracket:
        tokens = self.before
        keywords = frozenset(tokens[n - 1].text for n in marks if tokens[n].kind == "=")
        if tokens[start].kind == "[":
            return Bracket(None, _operand_ending(tokens[:start]), keywords)
        if start == 0 or tokens[start - 1].kind != "NAME":
            return Bracket(None, None, keywords)
        return Bracket(tokens[start - 1].text, _expression(tokens[start + 1 : marks[0]]) if marks else None, keywords)


def _operand_ending(tokens: list[Token]) -> Expression | None:
    """The last operand, such as `last(labs[code == "Na"])` or `(a | b)`."""
    start, depth = len(tokens), 0
    while start and (depth or tokens[start - 1].ends_value):
        start -= 1
        depth += _NESTING.get(tokens[start].kind, 0)
        if not depth and tokens[start].kind not in ("(", "["):
            break
    return _expression(tokens[start:])


def _expression(tokens: list[Token]) -> Expression | None:
    try:
        return build(tokens, "expression")
    except Stuck:
        return None
