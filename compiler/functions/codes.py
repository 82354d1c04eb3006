"""Code lists."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal

from ...dsl.diagnostics import Span, refusal
from ..faults import each
from ..plan import Codes, Type
from .kinds import plain, several
from .table import Site, function

CodeTexts = Annotated[tuple[str, ...], several(plain("a code", Type.TEXT, hint='codes are text: put it in "quotes"'))]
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
    return Codes(system="exact", patterns=tuple(sorted({code.strip() for group in codes for code in group})))


def _icd(system: Literal["icd10", "icd9"], patterns: Iterable[str], span: Span) -> Codes:
    return Codes(system=system, patterns=tuple(sorted(set(each(patterns, lambda p: _pattern(system, p, span))))))


def _pattern(system: str, written: str, span: Span) -> str:
    edges = [re.sub(r"[.\s]", "", edge).upper().rstrip("*") for edge in re.split("[-\u2013]", written)]
    if len(edges) > 2 or not all(re.fullmatch(_SHAPES[system], edge) for edge in edges):
        example = '"E11.9", "E10-E14"' if system == "icd10" else '"250.00", "410-414"'
        hints = f"write each code or range in its own quotes: {example}", "codes(...) matches other systems exactly"
        raise refusal(f'"{written}" is not an ICD-{system[3:]} code or range', *hints, span=span)
    if len(edges) == 2 and ("?" in written or edges[0][: len(edges[1])] > edges[1]):
        raise refusal(f'the range "{written}" holds no code', "write the lower code first, and no `?`", span=span)
    return "-".join(dict.fromkeys(edges))
