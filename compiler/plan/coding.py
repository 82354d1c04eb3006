"""The order of a text value's levels, which models and tables share."""

from collections.abc import Iterable

from .data import Type
from .values import Call, Constant, Factor, Value


def spell(number: float) -> str:
    """A number as a level or a member's name."""
    return f"{number + 0.0:.15g}"


def written_levels(value: Value) -> tuple[str, ...]:
    """The levels that the study lists for a value, in its order. The data may hold others."""
    match value:
        case Factor():
            return value.levels or written_levels(value.value)
        case Call(function="case", arguments=arguments):
            results = (*arguments[1::2], arguments[-1])
            levels = [r.value for r in results if isinstance(r, Constant) and isinstance(r.value, str)]
            return tuple(dict.fromkeys(levels))
        case Call(function="cut", arguments=(_, *breaks)):
            return band_names([float(b.value or 0) for b in breaks if isinstance(b, Constant)])
    return ()


def band_names(breaks: list[float]) -> tuple[str, ...]:
    edges = ["-Inf", *map(spell, breaks), "Inf"]
    return tuple(f"[{edges[n]},{edges[n + 1]})" for n in range(len(edges) - 1))


def ordered_levels(value: Value, seen: Iterable[str]) -> list[str]:
    """The levels seen, with the reference first: as written, else by number or by code point."""
    written = {level: n for n, level in enumerate(written_levels(value))}
    factor = value if isinstance(value, Factor) else None
    reference = factor.reference if factor else None
    numeric = factor is not None and factor.value.type is Type.NUMBER

    def position(level: str) -> tuple[bool, int, float, str]:
        return level != reference, written.get(level, len(written)), float(level) if numeric else 0, level

    return sorted(seen, key=position)
