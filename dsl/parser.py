"""From a document to its syntax tree, or to all of its syntax errors."""

from typing import Any

from .builder import Start, Stuck, build
from .diagnostics import Document, StudyError
from .recovery import faults_of_expression, faults_of_file
from .syntax import Expression, File
from .tokens import Token, tokenize


def parse(document: Document) -> File:
    return parse_with_tokens(document)[0]


def parse_with_tokens(document: Document) -> tuple[File, list[Token]]:
    statements, tokens = _parse(document, "file")
    return File(document, statements), tokens


def parse_expression(document: Document) -> Expression:
    """A document that is one value, as given on the command line."""
    return _parse(document, "expression")[0]


def _parse(document: Document, start: Start) -> tuple[Any, list[Token]]:
    tokens, faults = tokenize(document)
    try:
        tree = build(tokens, start)
        if not faults:
            return tree, tokens
    except Stuck as stuck:
        if start == "file":
            faults += faults_of_file(tokens, stuck.position)
        elif not faults:
            faults += faults_of_expression(document, tokens)
    raise StudyError(*sorted(faults, key=lambda fault: fault.span.start if fault.span else 0))
