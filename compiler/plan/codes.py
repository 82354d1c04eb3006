"""Code lists."""

from typing import Literal

from .node import Node


class CodeList(Node):
    pass


class Codes(CodeList):
    """Sorted patterns of one system.

    ICD patterns are upper-case, without dots or spaces: a prefix, in which `?` is any one character, or a range
    `LOW-HIGH`, which holds a code that is not before LOW and whose start is not after HIGH.
    "starts" are prefixes, in which case counts. "words" are case-folded words or phrases, found in a text in any case
    where no letter or digit touches either end.
    """

    system: Literal["icd10", "icd9", "exact", "starts", "words"]
    patterns: tuple[str, ...]


class Concepts(CodeList):
    """OMOP concepts with all their descendants in the table `concept_ancestor`."""

    ancestors: tuple[str, ...]


class Combined(CodeList):
    """The codes in any part, in every part, or in the first part and not the second."""

    operator: Literal["|", "&", "-"]
    parts: tuple[CodeList, ...]
