"""Code lists."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Literal

from ...dsl.diagnostics import Span, StudyError, refusal
from ..delimited import RUINED_CAUSE, RUINED_REPAIR, Row, is_ruined, read_columns
from ..faults import each
from ..meanings import Categorised
from ..nodes import call, constant, nothing
from ..operators import Operand
from ..plan import Codes, Concepts, Shorthand, Type, Value
from ..program import beside
from .kinds import Switch, Text, Words, choice, instance, number, plain, several
from .table import Site, function

CodeTexts = Annotated[tuple[str, ...], several(plain("a code", Type.TEXT, hint='codes are text: put it in "quotes"'))]
ConceptIds = Annotated[tuple[int, ...], several(number(0, 2**53, whole=True))]
MOST_FAULTS = 3  # of one file
_SHAPES = {"icd10": r"[A-Z?]([0-9?][0-9A-Z?]*)?", "icd9": r"[0-9EV?][0-9?]*"}


@function()
def icd10(site: Site, *patterns: CodeTexts) -> Codes:
    """ICD-10 codes by prefix, or a range such as `"E10-E14"`. `?` is any one character. Dots, spaces, case and a
    trailing `*` are ignored, here and in the data."""
    return _icd("icd10", (pattern for group in patterns for pattern in group), site.span)


@function()
def icd9(site: Site, *patterns: CodeTexts) -> Codes:
    """ICD-9 codes, matched as `icd10` matches its own."""
    return _icd("icd9", (pattern for group in patterns for pattern in group), site.span)


@function()
def codes(site: Site, *codes: CodeTexts) -> Codes:
    """Exact codes, in which case and dots count: Read, CTV3, SNOMED CT, dm+d."""
    return _listed(site, "exact", (code.strip() for group in codes for code in group))


@function()
def starts(site: Site, *prefixes: CodeTexts) -> Codes:
    """Texts that start with a prefix, in which case counts: `starts("LAB//")`."""
    listed = _listed(site, "starts", (prefix for group in prefixes for prefix in group))
    for prefix in listed.patterns:
        if (bare := prefix.removeprefix("^").removesuffix(".*").rstrip("%*")) and bare != prefix:
            site.warn(f'"{prefix}" is matched letter for letter: it is no pattern', f'for a prefix, write "{bare}"')
    return listed


@function()
def words(site: Site, *words: CodeTexts) -> Codes:
    """Descriptions that hold one of these whole words or phrases, in any case."""
    return _listed(site, "words", (" ".join(word.casefold().split()) for group in words for word in group))


@function()
def concepts(site: Site, *ids: ConceptIds, descendants: Switch = False) -> Codes | Concepts:
    """OMOP concepts and, if asked, their descendants in the table `concept_ancestor`."""
    listed = _listed(site, "exact", (str(concept) for group in ids for concept in group))
    return Concepts(ancestors=listed.patterns) if descendants else listed


@function()
def codelist(
    site: Site,
    path: Words,
    column: Words = "code",
    *,
    system: Annotated[str, choice("exact", "icd10", "icd9", "starts", "words")] = "exact",
    category: Words | None = None,
) -> Codes | Categorised:
    """A published list in a delimited file, whose path is relative to the study. Its codes become part of the plan.
    `category` names a column that groups them."""
    file = beside(site.span, path)
    try:
        rows = [row for row in read_columns(file, [column, *([category] if category else [])]) if row.cells[0]]
        patterns = _patterns_in(rows, system, f"{file}, column `{column}`")
    except StudyError as error:
        raise StudyError(*(replace(fault, span=site.span) for fault in error.diagnostics[:MOST_FAULTS])) from None
    listed = _listed(site, system, patterns)
    if category is None:
        return listed
    categories: dict[str, str] = {}
    for pattern, row in zip(patterns, rows, strict=True):
        if row.cells[1] and categories.setdefault(pattern, row.cells[1]) != row.cells[1]:
            message = f'{file}, line {row.line}: {row.cells[0]} is in both "{categories[pattern]}" and "{row.cells[1]}"'
            raise site.refusal(message, "keep one of its rows")
    return Categorised(listed, categories)


@function("the category, in {list}, of {code}")
def category(
    site: Site,
    code: Text,
    list_: Annotated[
        Categorised, instance("a list with categories", Categorised, hint='write codelist(..., category = "column")')
    ],
) -> Value:
    """The category of a code in a `codelist`; missing for a code that is not in it. The longest prefix wins."""
    groups: dict[tuple[int, str], list[str]] = {}
    for pattern, name in sorted(list_.categories.items()):
        length = 0 if list_.node.system == "exact" else len(pattern.partition("-")[0])
        groups.setdefault((-length, name), []).append(pattern)
    branches: list[Value] = []
    for (_, name), patterns in sorted(groups.items()):
        branches += [
            site.scope.matches(Operand(code, site.span), list_.node.replace(patterns=patterns)),
            constant(name),
        ]
    value = call("case", Type.TEXT, *branches, nothing(Type.TEXT)) if branches else nothing(Type.TEXT)
    return Shorthand(type=Type.TEXT, function="category", arguments={"code": code, "list": list_.node}, value=value)


def _patterns_in(rows: list[Row], system: str, place: str) -> list[str]:
    def pattern(row: Row) -> str:
        code, where = row.cells[0], f"{place}, line {row.line}: "
        if is_ruined(code):
            raise refusal(f"{where}{code} {RUINED_CAUSE}", RUINED_REPAIR)
        if system in _SHAPES:
            return _pattern(system, code, None, where)
        return " ".join(code.casefold().split()) if system == "words" else code

    patterns = each(rows, pattern)
    long = {code for code in patterns if re.fullmatch("[1-9][0-9]{15,}", code)}
    if sum(len(code) - 15 for code in long) >= 5 and not any(int(code[15:]) for code in long):
        raise refusal(
            f"{place}: every long code has only zeros after 15 digits, all that a spreadsheet keeps", RUINED_REPAIR
        )
    # A program that took a column of whole numbers for decimals wrote 2716 as 2716.0.
    if system == "exact" and len(patterns) > 2 and all(re.fullmatch(r"[0-9]+\.0", code) for code in patterns):
        return [code.removesuffix(".0") for code in patterns]
    return patterns


def _listed(site: Site, system: str, patterns: Iterable[str]) -> Codes:
    listed = sorted(set(patterns))
    if not listed or "" in listed:
        raise site.refusal("this list holds no code, or an empty one", "check it, and its `column` if it is a file")
    return Codes.model_validate({"system": system, "patterns": listed})


def _icd(system: Literal["icd10", "icd9"], patterns: Iterable[str], span: Span) -> Codes:
    return Codes(system=system, patterns=tuple(sorted(set(each(patterns, lambda p: _pattern(system, p, span))))))


def _pattern(system: str, written: str, span: Span | None, where: str = "") -> str:
    edges = [re.sub(r"[.\s]", "", edge).upper().rstrip("*") for edge in re.split("[-\u2013]", written)]
    if len(edges) > 2 or not all(re.fullmatch(_SHAPES[system], edge) for edge in edges):
        example = '"E11.9", "E10-E14"' if system == "icd10" else '"250.00", "410-414"'
        prefix = "a code is matched as a prefix, with no `%` or `^`; codes(...) matches other systems exactly"
        hints = f"write each code or range in its own quotes: {example}", prefix
        raise refusal(f'{where}"{written}" is not an ICD-{system[3:]} code or range', *hints, span=span)
    if len(edges) == 2 and ("?" in written or edges[0][: len(edges[1])] > edges[1]):
        raise refusal(
            f'{where}the range "{written}" holds no code', "write the lower code first, and no `?`", span=span
        )
    return "-".join(dict.fromkeys(edges))
