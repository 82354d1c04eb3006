"""A value for each of many rows or events: floats with NaN for missing, or text as positions in sorted levels."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..dataset import Floats, Integers, Mask, Texts

Vector = Floats | Texts
Levels = tuple[str, ...]


def take(vector: Vector, positions: Integers | slice) -> Vector:
    if isinstance(vector, Texts):
        return Texts(vector.codes[positions], vector.levels)
    return vector[positions]


def flag(true: Mask, missing: Mask) -> Floats:
    return np.where(missing, np.nan, true)


def ordinal(vector: Vector) -> Floats:
    """Floats that are ordered, equal and missing as the vector is."""
    return np.where(vector.codes < 0, np.nan, vector.codes) if isinstance(vector, Texts) else vector


def like(model: Vector, ordinals: Floats) -> Vector:
    """Undoes `ordinal` for values that were picked from the model."""
    if isinstance(model, Texts):
        return Texts(np.where(np.isnan(ordinals), -1, ordinals).astype(np.int32), model.levels)
    return ordinals


def texts_of(codes: Integers, words: Sequence[str | None]) -> Texts:
    """Text from positions (-1 is missing) in words that may repeat, be missing or be out of order."""
    levels = tuple(sorted({word for word in words if word is not None}))
    places = {level: place for place, level in enumerate(levels)}
    lookup = np.array([-1 if word is None else places[word] for word in (*words, None)], np.int32)
    return Texts(lookup[codes], levels)


def respelt(texts: Texts, respell: Callable[[str], str | None]) -> Texts:
    return texts_of(texts.codes, [respell(level) for level in texts.levels])


def without_unused(texts: Texts) -> Texts:
    used = np.zeros(len(texts.levels) + 1, np.bool_)
    used[texts.codes] = True
    lookup = np.cumsum(used, dtype=np.int32) - 1
    lookup[-1] = -1
    return Texts(lookup[texts.codes], tuple(texts.levels[place] for place in np.flatnonzero(used[:-1]).tolist()))


def on_shared_levels(vectors: Sequence[Vector]) -> list[Vector]:
    """The same vectors, with all text on one set of levels."""
    every = [vector.levels for vector in vectors if isinstance(vector, Texts)]
    shared = max(every, key=len, default=())
    others = {level for levels in every if levels is not shared for level in levels}
    if new := [level for level in others if shared[(at := bisect_left(shared, level)) : at + 1] != (level,)]:
        shared = tuple(sorted((*shared, *new)))
    return [_moved(vector, shared) if isinstance(vector, Texts) else vector for vector in vectors]


def _moved(texts: Texts, levels: Levels) -> Texts:
    if texts.levels is levels:
        return texts
    lookup = np.array([*(bisect_left(levels, level) for level in texts.levels), -1], np.int32)
    return Texts(lookup[texts.codes], levels)


def joined(vectors: Sequence[Vector]) -> Vector:
    """End to end."""
    shared = on_shared_levels(vectors)
    if texts := [vector for vector in shared if isinstance(vector, Texts)]:
        return without_unused(Texts(np.concatenate([part.codes for part in texts]), texts[0].levels))
    return np.concatenate([ordinal(vector) for vector in shared])


def significant(numbers: Floats) -> Floats:
    """Rounded to the 12 significant digits at which numbers compare."""
    with np.errstate(all="ignore"):
        digits = 11 - np.floor(np.log10(np.abs(numbers)))
        scale = 10.0 ** np.abs(digits)
        rounded = np.where(digits >= 0, np.rint(numbers * scale) / scale, np.rint(numbers / scale) * scale)
    return np.where(np.isfinite(rounded), rounded, numbers)


def run_starts(*keys: NDArray[np.number]) -> Mask:
    """Where any key differs from the one before. Missing equals missing."""
    starts = np.zeros(len(keys[0]), np.bool_)
    starts[:1] = True
    for key in keys:
        known = key == key
        starts[1:] |= (key[1:] != key[:-1]) & (known[1:] | known[:-1])
    return starts


def covered(starts: Integers, stops: Integers, size: int) -> Mask:
    """Which positions lie from some start up to its stop."""
    return np.cumsum(np.bincount(starts, minlength=size + 1) - np.bincount(stops, minlength=size + 1))[:-1] > 0


def spans(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Every position from each start up to its stop, end to end: which span it is of, and the position."""
    sizes = stops - starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(sizes))[owners]
