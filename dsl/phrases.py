"""Words from R, SQL and Python that the grammar gets stuck on, each with what to write instead."""

import re

from .tokens import Token

_ABSENT = "(null|none|na|missing)"
# Matched in lower case, against a token and those after it. The first that fits wins.
_IN_A_VALUE = {
    "not in": "write `!(x in [...])`",
    rf"(is not|not) {_ABSENT}": "write `!missing(x)`",
    rf"is {_ABSENT}": "write `missing(x)`",
    "is not": "write `!=`",
    "is": "write `==`",
    "in": "write `in [...]`, in lower case and with square brackets",
    "(not )?between": "chain the comparisons: `low <= x <= high`",
    "(not )?i?like": 'write `code in starts("E11")` for a prefix, or `code in words("asthma")` for a word',
    "where": "write the conditions in square brackets: `stream[condition, ...]`",
    "case when": "write `case(condition ~ value, ..., default = value)`",
    "select": "summarise a stream: `count(stream[condition])`, or `max(stream[condition]$column)`",
    "(order|group) by": "events are in order of time, and each summary is of one patient; `by = code` makes a family",
    "interval": "write the duration alone, as in `30d`",
    "distinct": "write `n_distinct(stream$column)` or `distinct(stream)`",
    r"count \( \*": "write `count(stream)`",
}
_AT_THE_START = {
    r"library|require|import|from|install\.packages|setwd|options|attach|rm": "delete it: a study needs no setting up",
    r"(set|(np\.)?random)\.seed": "write `study { seed = 1 }`",
    "source": 'write `use "file.study"`',
    "filter|subset|where": 'write a rule in `cohort`: `include "Adults": age >= 18`',
    "print|summary|plot|ggplot": "delete it: the report shows each model, with its figures and plots",
    r"\S+ \$": "a table is never changed: define the value by a name alone, as in `features { x = ... }`",
}


def in_a_value(tokens: list[Token]) -> tuple[str, str] | None:
    """The foreign phrase that these tokens start with, and its repair."""
    return _starting(tokens, _IN_A_VALUE)


def at_the_start(statement: list[Token]) -> str:
    """The repair of a statement from a script, or nothing."""
    found = _starting(statement, _AT_THE_START)
    return found[1] if found else ""


def _starting(tokens: list[Token], table: dict[str, str]) -> tuple[str, str] | None:
    words = " ".join(token.text for token in tokens[:3])
    for pattern, hint in table.items():
        if match := re.match(rf"(?:{pattern})(?!\S| =)", words, re.IGNORECASE):
            return match[0], hint
    return None
