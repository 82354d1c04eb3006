"""Exact summaries of the cohort's columns within groups of its rows: the numbers of Table 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ....compiler.plan import DAY, YEAR, Outcome, Type, Value, ordered_levels, spell, written_levels
from ...dataset import Dataset, Flags, Floats, Integers, Mask, Texts

MOST_LEVELS = 100
OTHER = "(other levels)"
MISSING = "(missing)"

Cells = list[dict[str, Any]]


@dataclass(frozen=True)
class Categories:
    codes: Integers  # positions in `names`; -1 is missing
    names: list[str]
    written: frozenset[str]  # the names that come from the study, and so tell nothing about a patient


@dataclass(frozen=True)
class Group:
    name: str
    rows: Mask | slice
    firsts: Integers | None  # where each patient's begin among its rows; None where no patient has two
    written: bool = True

    def patients_among(self, chosen: Mask) -> int:
        return int(np.count_nonzero(chosen if self.firsts is None else np.logical_or.reduceat(chosen, self.firsts)))


def group_of(dataset: Dataset, name: str, rows: Mask | slice, written: bool = True) -> Group:
    if len(dataset) == len(dataset.ids):
        return Group(name, rows, None, written)
    patient = dataset.patient[rows]
    is_first = np.ones(len(patient), np.bool_)
    is_first[1:] = patient[1:] != patient[:-1]
    return Group(name, rows, np.flatnonzero(is_first), written)


def categories_of(dataset: Dataset, node: Value | Outcome, most: int = MOST_LEVELS) -> Categories:
    if isinstance(node, Outcome):
        outcome = dataset.outcomes[node]
        if isinstance(outcome, Flags):
            return _flag_categories(outcome.happened, ["No event", "Event"])
        names = ["Censored", "Event", "Competing event"][: 3 if (outcome.status == 2).any() else 2]
        codes = np.where(np.isnan(outcome.time), -1, outcome.cut(outcome.until).status)
        return Categories(codes, names, frozenset(names))
    column = dataset.values[node]
    if isinstance(column, Texts):
        return _text_categories(node, column, most)
    column = dataset.numbers(node)
    if node.type is Type.FLAG:
        return _flag_categories(column, ["false", "true"])
    distinct, codes = np.unique(in_unit(column, node.type), return_inverse=True)
    names = [spell(number) for number in distinct[~np.isnan(distinct)]]
    return _commonest(Categories(np.where(np.isnan(column), -1, codes), names, frozenset()), names, most)


def in_unit(column: Floats, kind: Type) -> Floats:
    """Durations in days; times as calendar years, so that no summary is a patient's own date."""
    if kind.is_calendar:
        return 1970 + column / YEAR
    return column / DAY if kind is Type.DURATION else column


def _flag_categories(flags: Floats, names: list[str]) -> Categories:
    return Categories((flags == 1).view(np.int8) - np.isnan(flags).view(np.int8), names, frozenset(names))


def _text_categories(value: Value, column: Texts, most: int) -> Categories:
    found = Categories(column.codes, list(column.levels), frozenset(written_levels(value)))
    return _commonest(found, ordered_levels(value, column.levels), most)


def _commonest(found: Categories, order: list[str], most: int) -> Categories:
    """The levels that occur, in the given order, with all but the commonest pooled."""
    rows = np.bincount(found.codes + 1, minlength=len(found.names) + 1)[1:]
    kept = {found.names[n] for n in np.argsort(-rows, kind="stable")[:most] if rows[n]}
    names = [name for name in order if name in kept]
    places = {name: place for place, name in enumerate(names)}
    recoded = np.array([*(places.get(name, len(names)) for name in found.names), -1], dtype=np.int32)
    pooled = [OTHER] if np.count_nonzero(rows) > most else []
    return Categories(recoded[found.codes], names + pooled, found.written | {OTHER})


def count_levels(categories: Categories, group: Group) -> Cells:
    codes = categories.codes[group.rows]
    cells = []
    for code, name in [*enumerate(categories.names), (-1, MISSING)]:
        chosen = codes == code
        cells.append(
            {
                "level": name,
                "count": int(np.count_nonzero(chosen)),
                "patients": group.patients_among(chosen),
                "written": code < 0 or name in categories.written,
            }
        )
    return cells


def summarise(column: Floats, group: Group) -> Cells:
    numbers = column[group.rows]
    absent = np.isnan(numbers)
    gaps = int(np.count_nonzero(absent))
    missing = {"level": MISSING, "count": gaps, "patients": group.patients_among(absent), "written": True}
    summary = {"count": len(numbers) - gaps, "patients": group.patients_among(~absent), "written": True}
    if summary["count"]:
        summary |= _statistics(np.sort(numbers)[: len(numbers) - gaps])
        # The mean of a column that is the same for all but a few patients would count those few.
        summary["differing"] = group.patients_among((numbers != summary["median"]) & ~absent)
    return [summary, missing]


def _statistics(ordered: Floats) -> dict[str, float | None]:
    """Of sorted numbers, which it overwrites. Sorting is quicker than the partitions of np.quantile."""
    places = np.array([0.25, 0.5, 0.75]) * (len(ordered) - 1)  # R's type 7
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    q1, median, q3 = (below + (above - below) * (places % 1)).tolist()
    mean, low, high = float(ordered.mean()), ordered[0], ordered[-1]
    two_valued = np.searchsorted(ordered, low, "right") == np.searchsorted(ordered, high)
    ordered -= mean
    sd = float(np.sqrt(np.einsum("i,i", ordered, ordered) / (len(ordered) - 1))) if len(ordered) > 1 else None
    return {"mean": mean, "sd": sd, "median": median, "q1": q1, "q3": q3, "gap": high - low if two_valued else None}
