"""Flags, numbers and texts that suit what a study does with them."""

import numpy as np
import polars as pl
from numpy.random import Generator

from ....compiler.plan import Column, Type
from ...dataset import Floats
from .clues import Clue

_WHOLE = {"year": (1995, 2015), "month": (1, 12), "day": (1, 28)}


def draw_cells(random: Generator, column: Column, clue: Clue, size: int) -> pl.Series:
    if column.type is Type.FLAG:
        return pl.Series(random.random(size) < 0.4)
    if column.type is Type.TEXT:
        return _chosen(random, texts_for(column.header, clue), size)
    numbers = pl.Series(_numbers(random, column.header, clue, size))
    if column.text_is_missing and clue.groups:  # it holds answers too
        answers = _chosen(random, texts_for(column.header, clue), size)
        return answers.zip_with(pl.Series(random.random(size) < 0.3), numbers.cast(pl.String))
    return numbers.cast(pl.Int64) if (numbers % 1 == 0).all() else numbers


def texts_for(header: str, clue: Clue) -> list[str]:
    if clue.levels:
        return list(clue.levels)
    named = sorted({text for texts, _ in clue.groups for text in texts})
    if header in ("sex", "gender") and set(named) <= {"F", "M"}:
        return ["F", "M"]
    return [*named, *(clue.prefix + text for text in (["other"] if named else "ABC"))]


def _chosen(random: Generator, texts: list[str], size: int) -> pl.Series:
    return pl.Series(texts).gather(random.integers(len(texts), size=size))


def _numbers(random: Generator, header: str, clue: Clue, size: int) -> Floats:
    if clue.levels:
        return random.choice([float(level) for level in clue.levels], size)
    if bounds := next((bounds for use, bounds in _WHOLE.items() if use in clue.uses), None):
        return random.integers(*bounds, size, endpoint=True).astype(float)
    equal = sorted(clue.equal | {float(text) for texts, _ in clue.groups for text in texts if text.isdecimal()})
    if "factor" in clue.uses or (equal and not clue.near):
        known = sorted({*equal, *clue.near}) or [2.0, 3.0]
        return random.choice([*known, known[0] - 1 if known[0] > 1 else known[-1] + 1], size)
    centre = random.choice(sorted(clue.near) or [55.0 if header == "age" else 10.0], size)
    noise = random.normal(size=size)
    numbers = np.where(centre == 0, noise, centre * np.exp(noise * (0.7 if "follow_up" in clue.uses else 0.25)))
    numbers = np.where((centre >= 1900) & (centre <= 2100) & (centre % 1 == 0), (centre + 5 * noise).round(), numbers)
    if equal:
        numbers = np.where(random.random(size) < 0.3, random.choice(equal, size), numbers)
    numbers = pl.Series(numbers).round_sig_figs(4).to_numpy()
    return np.abs(numbers) if clue.uses & {"log", "follow_up"} else numbers
