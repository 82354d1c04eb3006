"""Exactly which codes a list holds, as spans of sorted text, so that equal lists are equal however they are written."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain


@dataclass(frozen=True)
class Extent:
    """The texts from each even edge up to, and not including, the next edge."""

    system: str
    edges: tuple[str, ...]

    @staticmethod
    def of(system: str, patterns: Iterable[str]) -> "Extent":
        edges: list[str] = []
        for low, high in sorted(span_of(system, pattern) for pattern in patterns):
            if edges and low <= edges[-1]:
                edges[-1] = max(edges[-1], high)
            else:
                edges += [low, high]
        return Extent(system, tuple(edges))

    @property
    def spans(self) -> list[tuple[str, str]]:
        return list(zip(self.edges[::2], self.edges[1::2], strict=True))

    def combined(self, operator: str, other: "Extent") -> "Extent":
        own, others, edges = set(self.edges), set(other.edges), []
        first = second = inside = False
        for edge in sorted(set(chain(own, others))):
            first, second = first != (edge in own), second != (edge in others)
            if inside != {"|": first or second, "&": first and second, "-": first and not second}[operator]:
                inside = not inside
                edges.append(edge)
        return Extent(self.system, tuple(edges))


def span_of(system: str, pattern: str) -> tuple[str, str]:
    if system in ("exact", "words"):
        return pattern, pattern + "\0"
    low, _, high = (pattern, "", "") if system == "starts" else pattern.partition("-")
    last = high or low
    return low, last[:-1] + chr(ord(last[-1]) + 1)
