"""Code lists in words."""

from ..plan import CodeList, Codes, Combined, Concepts, Node
from ..plan.extent import Extent
from .speaker import English, phrase
from .wording import listing, quoted

MOST_IN_A_SENTENCE = 6
ICD = {"icd10": "ICD-10", "icd9": "ICD-9"}
_TEXT_TESTS = {"starts": "starts with", "words": "holds the word or phrase"}


def is_abridged(node: Node) -> bool:
    return isinstance(node, Codes | Concepts) and len(spelt(node)) > MOST_IN_A_SENTENCE


def spelt(codes: Codes | Concepts) -> list[str]:
    if isinstance(codes, Concepts):
        return list(codes.ancestors)
    if codes.system not in ICD:
        return [quoted(pattern) for pattern in codes.patterns]
    return [" to ".join(_dotted(end, codes.system) for end in pattern.split("-")) for pattern in codes.patterns]


def _dotted(code: str, system: str) -> str:
    stem = 4 if system == "icd9" and code.startswith("E") else 3
    return f"{code[:stem]}.{code[stem:]}".rstrip(".")


def _abridged(codes: Codes | Concepts) -> list[str]:
    items = spelt(codes)
    return [*items[:3], f"{len(items) - 3:,} others"] if is_abridged(codes) else items


@phrase.register
def _codes(codes: Codes | Concepts, english: English) -> str:
    return _list_of(codes, _abridged(codes))


def in_full(codes: Codes | Concepts) -> str:
    return _list_of(codes, spelt(codes))


def _list_of(codes: Codes | Concepts, items: list[str]) -> str:
    one = len(items) == 1
    if isinstance(codes, Concepts):
        return f"OMOP concept{'' if one else 's'} {listing(items)}, with all {'its' if one else 'their'} descendants"
    if codes.system in _TEXT_TESTS:
        return f"any text that {_TEXT_TESTS[codes.system]} {listing(items, 'or')}"
    return f"{ICD.get(codes.system, 'the code' if one else 'the codes')} {listing(items)}"


def text_test(codes: CodeList, english: English) -> str | None:
    """As in "starts with “LAB”", for a list of prefixes or words that has no name."""
    if isinstance(codes, Codes) and codes.system in _TEXT_TESTS and not english.is_named(codes):
        return f"{_TEXT_TESTS[codes.system]} {listing(_abridged(codes), 'or')}"
    return None


def any_code(codes: CodeList, english: English) -> str:
    """One code from a list, as in "ICD-10 code I50 or I11.0"."""
    if test := text_test(codes, english):
        return f"a code that {test}"
    if isinstance(codes, Codes) and not english.is_named(codes):
        return f"{ICD.get(codes.system, '')} code {listing(_abridged(codes), 'or')}".lstrip()
    if isinstance(codes, Concepts) and not english.is_named(codes):
        return f"OMOP concept {listing(_abridged(codes), 'or')} (or a descendant)"
    return f"a code in {_part(codes, english)}"


@phrase.register
def _combined(combined: Combined, english: English) -> str:
    parts = [_part(part, english) for part in combined.parts]
    if combined.operator == "-":
        return f"{parts[0]} except {listing(parts[1:])}"
    return " together with ".join(parts) if combined.operator == "|" else f"the codes common to {listing(parts)}"


def _part(codes: CodeList, english: English) -> str:
    is_plain = english.is_named(codes) or (isinstance(codes, Codes) and len(codes.patterns) == 1)
    return english.refer(codes) if is_plain else f"({english.describe(codes)})"


def spans_in_words(extent: Extent) -> list[str]:
    if extent.system not in ICD:
        return [quoted(low) for low, _ in extent.spans]
    return [_span(low, high, extent.system) for low, high in extent.spans]


def is_plain(extent: Extent) -> bool:
    """Whether each span is a code or a range, as an author would write it."""
    return extent.system not in ICD or all(_is_range(low, _before(high)) for low, high in extent.spans)


def _is_range(low: str, last: str) -> bool:
    return (low + last).isalnum() and (low == last or not (low.startswith(last) or last.startswith(low)))


def _before(edge: str) -> str:
    return edge[:-1] + chr(ord(edge[-1]) - 1)


def _span(low: str, high: str, system: str) -> str:
    """An edge that ends in a sign is what sorts just after a code that ends in 9 or Z."""
    last = _before(high)
    if _is_range(low, last):
        return " to ".join(dict.fromkeys(_dotted(code, system) for code in (low, last)))
    start = f"from {_dotted(low, system)}" if low.isalnum() else f"after {_dotted(_before(low), system)}"
    end = f"to the end of {_dotted(last, system)}" if last.isalnum() else f"that come before {_dotted(high, system)}"
    return f"the codes {start} {end}"
