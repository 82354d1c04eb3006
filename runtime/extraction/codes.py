"""Which codes a list holds. Each distinct code is judged once, however many events carry it."""

import re
from bisect import bisect_left, bisect_right
from functools import lru_cache, reduce

import numpy as np

from ...compiler.plan import CodeList, Codes, Combined, Concepts
from ..dataset import Floats, Integers, Mask, Texts
from .vectors import Levels, Vector, flag

Descendants = dict[Concepts, Codes]  # each list of concepts, spelt out

_COMBINE = {"|": np.logical_or, "&": np.logical_and, "-": lambda kept, removed: kept & ~removed}
_VERSIONS = {"icd9": 9, "icd10": 10}


def matches(texts: Texts, codes: CodeList, system: Vector | None, descendants: Descendants) -> Floats:
    if system is None:
        held = _held(texts.levels, codes, None, descendants)[texts.codes]
    else:
        versions = icd_versions(system)
        held = np.stack([_held(texts.levels, codes, version, descendants) for version in (0, 9, 10)])
        held = held[np.searchsorted([0, 9, 10], versions), texts.codes]
    return flag(held, texts.codes < 0)


def icd_versions(system: Vector) -> Integers:
    """9, 10, or 0 for a row that is of neither."""
    if isinstance(system, Texts):
        return np.array([{"9": 9, "10": 10}.get(level, 0) for level in (*system.levels, "")])[system.codes]
    return np.where((system == 9) | (system == 10), system, 0).astype(np.int64)


def _held(levels: Levels, codes: CodeList, version: int | None, descendants: Descendants) -> Mask:
    """For each level, and lastly for a missing code."""
    if isinstance(codes, Combined):
        return reduce(_COMBINE[codes.operator], (_held(levels, part, version, descendants) for part in codes.parts))
    codes = descendants[codes] if isinstance(codes, Concepts) else codes
    assert isinstance(codes, Codes)
    held = np.zeros(len(levels) + 1, np.bool_)
    if codes.system == "exact":
        for pattern in codes.patterns:
            held[bisect_left(levels, pattern) : bisect_right(levels, pattern)] = True
    elif codes.system == "starts":
        held[:-1] = [level.startswith(codes.patterns) for level in levels]
    elif codes.system == "words":
        words = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, codes.patterns))})(?![^\W_])")
        held[:-1] = [words.search(level.casefold()) is not None for level in levels]
    elif version in (None, _VERSIONS[codes.system]):
        plain, places = _as_icd(levels)
        for pattern in codes.patterns:
            held[places[_icd_matches(plain, pattern)]] = True
    return held


@lru_cache(maxsize=8)
def _as_icd(levels: Levels) -> tuple[list[str], Integers]:
    """The levels spelt as patterns are and sorted again, and where each came from."""
    plain = [level.replace(".", "").replace(" ", "").rstrip("*").upper() for level in levels]
    order = sorted(range(len(plain)), key=plain.__getitem__)
    return [plain[place] for place in order], np.array(order, np.int64)


def _icd_matches(plain: list[str], pattern: str) -> slice | list[int]:
    low, _, high = pattern.partition("?")[0].partition("-")
    high = high or low
    start, stop = bisect_left(plain, low), bisect_right(plain, high, key=lambda code: code[: len(high)])
    if "?" not in pattern:
        return slice(start, stop)
    return [
        place
        for place in range(start, stop)
        if len(plain[place]) >= len(pattern)
        and all(wanted in ("?", found) for wanted, found in zip(pattern, plain[place], strict=False))
    ]
