"""Spellings from R, Word and everyday writing that the language does not take, each with what was meant."""

import re
import unicodedata
from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from .diagnostics import Diagnostic, Document, Span


class Slip(NamedTuple):
    message: str
    hint: str
    meant: str | None = None  # a token to read in its place, so that reading can go on; "" to skip it

    def at(self, span: Span) -> Diagnostic:
        return Diagnostic(self.message, (self.hint,), span)


_OPERATORS = {
    "&&": "&", "||": "|", "%in%": "in", "**": "^", "=<": "<=", "=>": ">=", "<>": "!=", "===": "==",
    "≤": "<=", "≥": ">=", "≠": "!=", "×": "*", "÷": "/", "∼": "~", "˜": "~", ":=": "=", "<<-": "=",
    "%m+%": "+", "%m-%": "-", "%ia%": ":", "%*%": "*",
}  # fmt: skip
_WITHOUT_AN_OPERATOR = {
    ("%%", "%"): "for a remainder, write `a - b * floor(a / b)`",
    ("%/%",): "write `floor(a / b)`",
    ("%>%", "%<>%", "|>"): "put one call inside the other: `g(f(x))`",
    ("%notin%", "%nin%", "%!in%"): "write `!(x in [...])`",
    ("%between%", "%within%"): "chain the comparisons: `low <= x <= high`",
    ("%like%",): 'write `code in starts("E11")` for a prefix, or `code in words("asthma")` for a word',
    ("%||%",): "write `coalesce(a, b)`",
    ("->", "->>"): "a definition is written `name = value`",
}
_DASHES = "‐‑‒–—−"
_UNITS = {
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "d": "d|days?",
    "w": "w|wks?|weeks?",
    "mo": "mos?|mths?|months?",
    "y": "y|yrs?|years?",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR = r"(?:19|20)\d\d"
_BREAK = f"[-/.{_DASHES}]"
_A_DATE = "2000-01-01"


def _operator(text: str) -> Slip:
    return Slip(f"`{text}` is not an operator here", f"write `{_OPERATORS[text]}`", _OPERATORS[text])


def _r_operator(text: str) -> Slip:
    hints = (hint for spellings, hint in _WITHOUT_AN_OPERATOR.items() if text in spellings)
    return Slip(f"`{text}` is not an operator here", next(hints, "the operators are + - * / ^ & | ! and `in`"), "*")


def _comment(text: str) -> Slip:
    division = "; to divide and round down, write `floor(a / b)`" if re.match(r"//\s*[\d(]", text) else ""
    return Slip("a comment starts with `#`", f"put `#` before each of its lines{division}", "")


def _quotes(text: str) -> Slip:
    kind = "single" if text[0] == "'" else "curly"
    return Slip(f"text takes straight double quotes, not {kind} ones", f'write "{text[1:-1]}"', '""')


def _backticks(text: str) -> Slip:
    name = re.sub(r"\W+", "_", text[1:-1]).strip("_").lower()
    hint = f'give the column a plain name where it is declared: `{name} = number("{text[1:-1]}")`'
    return Slip("a name cannot be put in backticks", hint, "name")


def _date(text: str) -> Slip:
    parts = re.findall(r"\d+|[a-z]+", text.lower())
    numbers = [_MONTHS.index(part[:3]) + 1 if part.isalpha() else int(part) for part in parts]
    if len(parts[0]) == 4:
        readings = [(*numbers, 1)[:3]]
    else:
        first, second, year = numbers
        year += 2000 if len(parts[2]) == 2 else 0
        readings = [(year, second, first)] + [(year, first, second)] * parts[1].isdigit()
    spelt = dict.fromkeys(filter(None, (_spell_date(*reading) for reading in readings)))
    return Slip(
        f"`{text}` is not how a date is written", f"write year-month-day: {' or '.join(spelt) or '2018-07-31'}", _A_DATE
    )


def _spell_date(year: int, month: int, day: int) -> str:
    try:
        return f"`{date(year, month, day)}` ({day} {date(2000, month, 1):%B})"
    except ValueError:
        return ""


def _time_of_day(text: str) -> Slip:
    hint = f"write it as `{text[:10]}T14:30`: a `T`, the 24-hour clock and no time zone"
    return Slip(f"`{text}` is not how a time of day is written", hint, _A_DATE)


def _number_with_letters(text: str) -> Slip:
    suffix = text.lstrip("0123456789.")
    amount, word = text.removesuffix(suffix), suffix.strip().lower()
    if unit := next((unit for unit, spellings in _UNITS.items() if re.fullmatch(spellings, word)), None):
        return Slip(f"`{text}` is not how a duration is written", f"write `{amount}{unit}`", "1d")
    if word == "m":
        return Slip(f"`{text}` could be months or minutes", f"write `{amount}mo` or `{amount}min`", "1d")
    if suffix == "L":
        return Slip("a whole number needs no `L`", f"write `{amount}`", "1")
    if re.fullmatch(r"([_,]\d{3})+", suffix):
        return Slip("a number has no separators", f"write `{re.sub('[_,]', '', text)}`", "1")
    if re.fullmatch(r"(\d+(min|h|d|w|mo|y))+", text):
        return Slip("a duration has one unit", "use the smaller unit alone, as in `18mo`", "1d")
    hint = "a name starts with a letter, a code goes in quotes, and the units are min, h, d, w, mo and y"
    return Slip(f"`{text}` is neither a number, a duration nor a name", hint, "name")


def _bare_point(text: str) -> Slip:
    repaired = f"0{text}" if text[0] == "." else text[:-1]
    return Slip("a decimal point needs a digit on each side", f"write `{repaired}`", "1")


def _percentage(text: str) -> Slip:
    return Slip("a number cannot be a percentage", f"write `{float(text[:-1]) / 100:.12g}`", "1")


def stray(character: str) -> Slip:
    name = unicodedata.name(character, f"U+{ord(character):04X}").lower().replace("reverse solidus", "backslash")
    if not character.isprintable():
        return Slip(f"there is an invisible character here ({name})", "delete it, or type the line afresh", "")
    hint = "delete it, or put it in double quotes if it is part of a path, a code or other text"
    return Slip(f"`{character}` ({name}) means nothing here", hint)


_NOT_A_BINDING = r'(?![\w.]|\s*(?:"[^"\n]*"\s*)?=(?!=))'

# Each is tried before the proper spellings, so none may match what is right.
SLIPS: dict[str, Callable[[str], Slip]] = {
    r"\d{4}-\d\d-\d\d(?: +\d\d?:\d|T(?!\d\d:\d\d(?::\d\d)?(?![\w:.]|[+-]\d\d:)))"
    r"[\w:.]*(?:[+-]\d\d:\d\d)?": _time_of_day,
    rf"(?!\d{{4}}-\d\d-\d\d)(?:\d{{4}}{_BREAK}\d\d?{_BREAK}\d\d?|\d\d?{_BREAK}\d\d?{_BREAK}{_YEAR}"
    rf"|(?=0|\d\d.0)\d\d[-/]\d\d[-/]\d\d|{_YEAR}-(?:0[1-9]|1[0-2])(?!-)"
    rf"|\d\d?[- ]?(?i:{'|'.join(_MONTHS)})[a-z]*[- ]?{_YEAR})(?![\w.])": _date,
    rf"\d+(?:\.\d+)?[^\S\n]+(?i:m|{'|'.join(_UNITS.values())}){_NOT_A_BINDING}": _number_with_letters,
    r"[1-9]\d{0,2},0\d\d(?:,\d{3})*(?![\w.])": _number_with_letters,
    r"\d+(?:\.\d+)?%(?![%/]|in%)": _percentage,
    r"\.\d\w*|\d+\.(?![\w.])": _bare_point,
    "|".join(map(re.escape, _OPERATORS)): _operator,
    r"%[^%\s]*%|\|>|->>?|%(?=\s)": _r_operator,
    r"'[^'\n]*'|[“”„][^“”\"\n]*[“”\"]|[‘’][^‘’'\n]*[‘’']": _quotes,
    r"`[^`\n]+`": _backticks,
    f"[{_DASHES}]": lambda text: Slip(f"`{text}` is a word processor's dash", "type a plain `-`", "-"),
    ";": lambda _: Slip("definitions need no `;` between them", "delete it", ""),
    r"(?://|(?<!\S)--+ )[^\n]*|/\*(?s:.*?)\*/": _comment,
    r'"[^"\n]*(?:\n[^"=\n{}]*)+"(?=[^\S\n]*(?:[\n}]|\Z))': lambda _: Slip(
        "this text runs over several lines", 'put it between triple quotes: """..."""', '""'
    ),
}
# This one is tried after them: it takes whatever starts with a digit.
LAST_RESORT = {r"[0-9][\w.]*": _number_with_letters}


def unpaired_quote(document: Document, position: int) -> Diagnostic:
    """The last quote of a line has no partner. The fault is where the pairs first go out of step."""
    text = document.text
    if text.startswith('"""', position):
        return Diagnostic("this text is never closed", ('end it with """',), Span(document, position, position + 3))
    start = text.rfind("\n", 0, position) + 1
    line = text[start:].partition("\n")[0]
    out_of_step = (
        pair.start()
        for pair in re.finditer(r'"[^"]*"', line)
        if re.match(r'\w"', line[pair.start() - 1 :]) or re.match(r"\w", line[pair.end() :])
    )
    offset = next(out_of_step, position - start)
    span = Span(document, start + offset, start + offset + 1)
    if re.match(r'\w"', line[offset - 1 :]):
        return Diagnostic("this quote closes text that was never opened", ('add `"` where the text starts',), span)
    hint = 'add `"` where the text ends'
    if '\\"' in line:
        hint = "a backslash just before a quote makes it part of the text: drop the backslash from the path's end"
    elif re.search("[“”]", line):
        hint = 'replace the curly quote with a straight `"`'
    return Diagnostic("this quote is never closed", (hint,), span)
