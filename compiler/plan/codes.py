"""Code lists."""

from functools import reduce
from typing import Any, Literal

from .extent import Extent
from .lazy import lazy
from .node import Node, digest_of


class CodeList(Node):
    @lazy
    def extent(self) -> Extent | None:
        """None where that would take the data, a wildcard or more than one system."""
        return None

    @lazy
    def digest(self) -> str:
        return digest_of(
            [extent.system, extent.edges] if (extent := self.extent) else [type(self).__name__, self.meaning()]
        )


class Codes(CodeList):
    """Sorted patterns of one system.

    ICD patterns are upper-case, without dots or spaces: a prefix, in which `?` is any one character, or a range
    `LOW-HIGH`, which holds a code that is not before LOW and whose start is not after HIGH.
    "starts" are prefixes, in which case counts. "words" are case-folded words or phrases, found in a text in any case
    where no letter or digit touches either end.
    """

    system: Literal["icd10", "icd9", "exact", "starts", "words"]
    patterns: tuple[str, ...]

    @lazy
    def extent(self) -> Extent | None:
        has_wildcard = self.system.startswith("icd") and any("?" in pattern for pattern in self.patterns)
        return None if has_wildcard else Extent.of(self.system, self.patterns)

    def meaning(self) -> Any:
        """Of a list with wildcards: those as written, and the extent of the rest."""
        plain = Extent.of(self.system, (pattern for pattern in self.patterns if "?" not in pattern))
        return [self.system, plain.edges, [pattern for pattern in self.patterns if "?" in pattern]]


class Concepts(CodeList):
    """OMOP concepts with all their descendants in the table `concept_ancestor`."""

    ancestors: tuple[str, ...]


class Combined(CodeList):
    """The codes in any part, in every part, or in the first part and not the second."""

    operator: Literal["|", "&", "-"]
    parts: tuple[CodeList, ...]

    @lazy
    def extent(self) -> Extent | None:
        extents = [part.extent for part in self.parts if part.extent]
        systems = {extent.system for extent in extents}
        # One text can hold several words, so only their union is a list of words.
        if len(extents) < len(self.parts) or len(systems) > 1 or (systems == {"words"} and self.operator != "|"):
            return None
        return reduce(lambda whole, part: whole.combined(self.operator, part), extents)
