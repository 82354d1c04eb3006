"""Code lists in words."""

from ..plan import CodeList, Codes, Combined, Node
from .speaker import English, phrase
from .wording import listing, quoted

MOST_IN_A_SENTENCE = 6
SYSTEMS = {"icd10": "ICD-10", "icd9": "ICD-9", "exact": ""}


def is_abridged(node: Node) -> bool:
    return isinstance(node, Codes) and len(node.patterns) > MOST_IN_A_SENTENCE


def spelt_codes(codes: Codes) -> list[str]:
    if codes.system == "exact":
        return [quoted(pattern) for pattern in codes.patterns]
    return [" to ".join(_dotted(end, codes.system) for end in pattern.split("-")) for pattern in codes.patterns]


def _dotted(code: str, system: str) -> str:
    stem = 4 if system == "icd9" and code.startswith("E") else 3
    return f"{code[:stem]}.{code[stem:]}".rstrip(".")


@phrase.register
def _codes(codes: Codes, english: English) -> str:
    one = len(codes.patterns) == 1
    return f"{SYSTEMS[codes.system] or ('the code' if one else 'the codes')} {listing(_abridged(codes))}"


def _abridged(codes: Codes) -> list[str]:
    spelt = spelt_codes(codes)
    return [*spelt[:3], f"{len(spelt) - 3:,} others"] if is_abridged(codes) else spelt


def any_code(codes: CodeList, english: English) -> str:
    """One code from a list, as in "ICD-10 code I50 or I11.0"."""
    if isinstance(codes, Codes) and not english.is_named(codes):
        return f"{SYSTEMS[codes.system]} code {listing(_abridged(codes), 'or')}".lstrip()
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
