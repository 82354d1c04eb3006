"""Code lists in words."""

from ..plan import CodeList, Codes, Combined, Concepts, Node
from ..plan.extent import Extent
from .speaker import English, phrase
from .wording import listing, quoted

MOST_IN_A_SENTENCE = 6
ICD = {"icd10": "ICD-10", "icd9": "ICD-9"}
_TEXT_TESTS = {"starts": "starts with", "words": "holds the word or phrase"}


def is_abridged(node: Node) -> bool:
    return isinstance(node, Codes | Concepts) and len(_spelt(node)) > MOST_IN_A_SENTENCE


def _spelt(codes: Codes | Concepts) -> list[str]:
    if isinstance(codes, Concepts):
        return list(codes.ancestors)
    if codes.system not in ICD:
        return [quoted(pattern) for pattern in codes.patterns]
    return [" to ".join(_dotted(end, codes.system) for end in pattern.split("-")) for pattern in codes.patterns]


def _dotted(code: str, system: str) -> str:
    stem = 4 if system == "icd9" and code.startswith("E") else 3
    return f"{code[:stem]}.{code[stem:]}".rstrip(".")


def _abridged(codes: Codes | Concepts) -> list[str]:
    spelt = _spelt(codes)
    return [*spelt[:3], f"{len(spelt) - 3:,} others"] if is_abridged(codes) else spelt


@phrase.register
def _codes(codes: Codes | Concepts, english: English) -> str:
    return _list_of(codes, _abridged(codes))


def in_full(codes: Codes | Concepts) -> str:
    return _list_of(codes, _spelt(codes))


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


def _span(low: str, high: str, system: str) -> str:
    """An edge that ends in a sign is what sorts just after a code that ends in 9 or Z."""
    last = high[:-1] + chr(ord(high[-1]) - 1)
    if not low[-1].isalnum():
        first = _dotted(low[:-1] + chr(ord(low[-1]) - 1), system)
        return f"the codes after {first}" + (f" and before {_dotted(high, system)}" if high[-1].isalnum() else "")
    if not last[-1].isalnum():
        return f"the codes from {_dotted(low, system)} to before {_dotted(high, system)}"
    return " to ".join(dict.fromkeys(_dotted(code, system) for code in (low, last)))
