"""`diff --data`: how many enter and leave the cohort, and how many values change."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ...compiler.diff.runs import Grid
from ...compiler.plan import Plan
from ..context import Context
from ..dataset import Dataset, Entries, Family, Flags, Floats, Integers, Mask, Texts, Times
from ..extraction import extract
from ..report import Policy, Table, policy_for, release, wording
from ..sources import Root

_Column = Floats | Texts | Family | Flags | Times


class _Count(NamedTuple):
    what: str
    number: int
    patients: int  # whom it is about
    telling: bool  # if exact, it would give away a small count
    exact: bool = True  # it is a sum of groups, none of them small


def effect_between(old: tuple[Context, Root], new: tuple[Context, Root]) -> Grid:
    """As released. Of a patient with one row on each side, those rows are compared, even if the index moved."""
    plans = [context.plan for context, _ in (old, new)]
    found = [extract(context, root, [f.node for f in context.plan.features], None) for context, root in (old, new)]
    policy = _strictest([policy_for(plan, all(side.synthetic for side in found)) for plan in plans])
    before, after = (side.dataset for side in found)
    repeats = any(len(dataset) > len(dataset.ids) for dataset in (before, after))
    rows = [_rows(dataset, repeats) for dataset in (before, after)]
    both = rows[0].join(rows[1], on=["id", "index"])
    counts = list(_cohort_counts(rows[0], rows[1], repeats, policy))
    totals = (len(both), len(before), len(after))
    for name, was, now in _pairs(plans[0], before, plans[1], after):
        changed = both.filter(_differs(was, both["row"].to_numpy(), now, both["row_right"].to_numpy()))
        if len(changed):
            telling = any(policy.small(total - len(changed)) for total in totals)
            counts.append(
                _Count(f"Values of {name} that change", len(changed), changed["id"].n_unique(), telling, False)
            )
    frame = pl.DataFrame(counts, schema=_Count._fields, orient="row")
    table = Table(
        frame, ("what",), ("number",), (), ("patients",), exact={"number": pl.col("exact")}, telling="telling"
    )
    lines = [(what, wording.count(number)) for what, number, _ in release(table, policy).rows()]
    note = "Values are compared in the rows that both cohorts hold; features and outcomes with no change are left out."
    return Grid("data", "Effect on the data", ("Count", "Number"), lines, f"{note} {policy.statement}")


def _strictest(policies: list[Policy]) -> Policy:
    """An edit of the policy itself must not release what either version would hide."""
    hiding = max(policies, key=lambda policy: policy.limit)
    if hiding.rounds or not any(policy.rounds for policy in policies):
        return hiding
    statement = f"Counts of 1 to {hiding.limit} patients are hidden. Others are rounded to the nearest {hiding.step}."
    return replace(hiding, rounds=True, statement=statement)


def _rows(dataset: Dataset, by_index: bool) -> pl.DataFrame:
    index = dataset.index if by_index and dataset.index is not None else np.zeros(len(dataset))
    return pl.DataFrame({"id": dataset.ids.gather(dataset.patient), "index": index}).with_row_index("row")


def _cohort_counts(old: pl.DataFrame, new: pl.DataFrame, repeats: bool, policy: Policy) -> Iterator[_Count]:
    units = {"Patients": ["id"]} | ({"Moments of prediction": ["id", "index"]} if repeats else {})
    for unit, keys in units.items():
        before, after = old.unique(keys), new.unique(keys)
        groups = {
            "in the old cohort": before,
            "leaving": before.join(after, on=keys, how="anti"),
            "entering": after.join(before, on=keys, how="anti"),
            "in both": after.join(before, on=keys, how="semi"),
            "in the new cohort": after,
        }
        patients = {words: group["id"].n_unique() for words, group in groups.items()}
        telling = any(map(policy.small, patients.values()))  # each count follows from the others
        yield from (_Count(f"{unit} {words}", len(group), patients[words], telling) for words, group in groups.items())


def _pairs(old: Plan, before: Dataset, new: Plan, after: Dataset) -> Iterator[tuple[str, _Column, _Column]]:
    """The index, features and outcomes that both versions have, by name or else by meaning."""
    if before.index is not None and after.index is not None:
        yield "the index", before.index, after.index
    was, now = ({**dataset.values, **dataset.outcomes} for dataset in (before, after))
    earlier = {named.name: named.node for named in (*old.features, *old.outcomes)}
    for named in (*new.features, *new.outcomes):
        if (node := earlier.get(named.name, named.node)) in was:
            yield f"`{named.name}`", was[node], now[named.node]


def _differs(old: _Column, old_rows: Integers, new: _Column, new_rows: Integers) -> Mask:
    if isinstance(old, Family) and isinstance(new, Family):
        cells = [_cells(family, rows) for family, rows in ((old, old_rows), (new, new_rows))]
        unshared = pl.concat(cells).filter(pl.struct(pl.all()).is_unique())
        fills_differ = bool(_unequal(np.array(old.absent), np.array(new.absent)))
        return np.isin(np.arange(len(old_rows)), unshared["row"].to_numpy()) | fills_differ
    if type(old) is not type(new):
        return np.ones(len(old_rows), bool)
    parts = zip(_arrays(old), _arrays(new), strict=True)
    return np.any([_unequal(was[old_rows], now[new_rows]) for was, now in parts], axis=0)


def _arrays(column: _Column) -> list[np.ndarray]:
    match column:
        case Texts():
            return [np.array([*column.levels, None], object)[column.codes]]
        case Flags():
            return [column.happened]
        case Times():
            cut = column.cut(column.until)
            return [cut.time, cut.status]
    assert not isinstance(column, Family)
    return [column]


def _unequal(old: np.ndarray, new: np.ndarray) -> Mask:
    """Two missing values are equal."""
    return (old != new) & ((old == old) | (new == new))


def _cells(family: Family, rows: Integers) -> pl.DataFrame:
    """Each value that is not that of an absent member, with the place of its row in `rows`."""
    held = family.values
    if isinstance(held, Entries):
        member, value = held.members, held.values
        row = np.repeat(np.arange(len(held.starts) - 1), np.diff(held.starts))
    else:
        member, row = np.nonzero(_unequal(held, np.array(family.absent)))
        value = held[member, row]
    names = pl.Series(family.members, dtype=pl.String).gather(member)
    cells = pl.DataFrame({"own": row.astype(np.int64), "member": names, "value": value.astype(float)})
    places = pl.DataFrame({"own": rows.astype(np.int64)}).with_row_index("row")
    return cells.join(places, on="own").drop("own")
