"""A few codes that a list holds."""

from ....compiler.plan import CodeList, Codes, Combined, Concepts

MOST_EXAMPLES = 4


def examples(codes: CodeList) -> list[str]:
    found = sorted(set(_candidates(codes)))
    return found[:: max(1, len(found) // MOST_EXAMPLES)][:MOST_EXAMPLES]


def icd_version(codes: CodeList) -> int:
    if isinstance(codes, Combined):
        return icd_version(codes.parts[0])
    return 9 if isinstance(codes, Codes) and codes.system == "icd9" else 10


def _candidates(codes: CodeList) -> list[str]:
    if isinstance(codes, Concepts):
        return list(codes.ancestors)
    if isinstance(codes, Codes):
        if codes.system.startswith("icd"):
            return [edge.replace("?", "0") for pattern in codes.patterns for edge in pattern.split("-")]
        return list(codes.patterns)
    assert isinstance(codes, Combined)
    # Cutting a code out of a list leaves an edge that is no code, such as "E1:".
    if codes.extent and (starts := [low for low, _ in codes.extent.spans if low[-1].isalnum()]):
        return starts
    first, *others = map(_candidates, codes.parts)
    rest = [code for part in others for code in part]
    if codes.operator == "-":
        return [code for code in first if code not in rest] or [f"{code}9" for code in first]
    if codes.operator == "&" and all(isinstance(p, Codes) and p.system == "words" for p in codes.parts):
        return [" ".join(part[0] for part in (first, *others))]
    return first + rest
