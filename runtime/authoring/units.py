"""Numbers that look as if they were recorded in two units: two clusters, far apart on a log scale."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from ...compiler.plan import (
    Call,
    Column,
    Constant,
    Each,
    Events,
    Factor,
    Matches,
    Node,
    Occurs,
    Plan,
    Reduce,
    Stream,
    Summary,
    TimeTo,
    Type,
    Value,
    in_hash_order,
    walk,
)
from ..context import Context
from ..dataset import Floats, Integers
from ..extraction.codes import Descendants
from ..extraction.needs import conjuncts
from ..extraction.reading import Arrays, floats_of, read_pieces
from ..extraction.scope import DistinctCodes
from ..notices import Notice
from ..report import Policy
from ..sources import Root
from .census import ENOUGH_PATIENTS, PieceOfEvents, merged, patients_of, some_patients, texts_in
from .lookups import column_of, roots_of, tables_under, title_of

FEWEST_VALUES = 10  # in each cluster
LEAST_SHARE = 0.01
FEWEST_DISTINCT = 5  # fewer, or one that is half of the cluster, are scores, doses or a limit of detection
LEAST_RATIO = 2.3  # of the medians: degrees Fahrenheit to Celsius is 2.7
LEAST_DISTANCE = 2.0  # between the medians, in the sum of the clusters' interquartile ranges
MOST_BETWEEN = 0.1  # values in the middle fifth of that distance, as a share of the smaller cluster
FEWEST_PATIENTS = 3  # one patient's illness can move all their values

Group = tuple[str | None, ...]  # of codes


@dataclass(frozen=True)
class Reading:
    """A column of numbers, in the events that meet conditions on more than their code."""

    table: Events
    column: Column
    conditions: tuple[Value, ...]


@dataclass(frozen=True)
class Selection:
    on_code: tuple[Value, ...]
    pooled: bool  # the study treats the values of all these codes as one quantity


@dataclass(frozen=True)
class Clusters:
    low: float  # medians
    high: float


def two_clusters(values: Floats, counts: Integers) -> Clusters | None:
    """Of positive values, which are distinct and rise, and how often each occurs."""
    logs, before = np.log(values), np.append(0, np.cumsum(counts))
    cuts = np.arange(FEWEST_DISTINCT, len(values) - FEWEST_DISTINCT + 1)
    below, above = before[cuts], before[-1] - before[cuts]

    def quartiles(start: Integers | int, size: Integers) -> list[Floats]:
        return [logs[np.searchsorted(before[1:], start + share * size)] for share in (0.25, 0.5, 0.75)]

    (low_q1, low, low_q3), (high_q1, high, high_q3) = quartiles(0, below), quartiles(below, above)
    distance, smaller = high - low, np.minimum(below, above)
    opens, closes = (np.searchsorted(logs, low + share * distance) for share in (0.4, 0.6))
    apart = (
        (smaller >= max(FEWEST_VALUES, LEAST_SHARE * before[-1]))
        & (2 * np.maximum.accumulate(counts)[cuts - 1] < below)
        & (2 * np.maximum.accumulate(counts[::-1])[::-1][cuts] < above)
        & (distance >= np.maximum(np.log(LEAST_RATIO), LEAST_DISTANCE * (low_q3 - low_q1 + high_q3 - high_q1)))
        & (before[closes] - before[opens] <= MOST_BETWEEN * smaller)
        & (opens <= cuts)
        & (cuts <= closes)
    )
    if not apart.any():
        return None
    best = int(np.argmax(np.where(apart, logs[cuts] - logs[cuts - 1], -1)))
    return Clusters(float(np.exp(low[best])), float(np.exp(high[best])))


def mixed_units(context: Context, root: Root, descendants: Descendants, policy: Policy) -> list[Notice]:
    """The patients behind the values are looked for only where there are two clusters, which is seldom."""
    readings, notices = _readings(context.plan), []
    for table in dict.fromkeys(reading.table for reading in readings):
        ours, read = [r for r in readings if r.table == table], partial(_tallies, context, root, descendants, table)
        tallies = zip(ours, read(dict.fromkeys(ours), _counted), strict=False)
        found = {reading: _Suspects(readings[reading], counts, descendants) for reading, counts in tallies}
        if codes := {reading: suspects.codes for reading, suspects in found.items() if suspects.codes}:
            for reading, patients in zip(codes, read(codes, _witnesses), strict=True):
                place = f"Column `{reading.column.header}` of `{title_of(context.plan, table)}`"
                notices += found[reading].notices(place, patients, policy)
    return notices


def _readings(plan: Plan) -> dict[Reading, list[Selection]]:
    readings: dict[Reading, list[Selection]] = {}
    for stream, value, by_member in _uses(plan):
        for table, written in tables_under(stream):
            conditions = [part for condition in written for part in conjuncts(condition)]
            summarised = _numbers_in(value, table) if value else []
            tested = [column for condition in conditions for column in _numbers_in(condition, table)]
            for column in dict.fromkeys(summarised + tested):
                # A bound on the values that are summarised may be the repair. A threshold alone is what goes wrong.
                kept = [c for c in conditions if column in summarised or column not in _numbers_in(c, table)]
                columns = {c: read for c in kept if (read := _columns_in(c, table))}
                on_code = in_hash_order(c for c, read in columns.items() if read == {table.code})
                reading = Reading(table, column, in_hash_order(set(columns) - set(on_code)))
                readings.setdefault(reading, []).append(Selection(on_code, bool(on_code) and not by_member))
    return readings


def _uses(plan: Plan) -> Iterator[tuple[Stream, Value | None, bool]]:
    for node in walk(roots_of(plan)):
        match node:
            case Reduce():
                yield node.stream, node.value, bool(node.by)
            case Summary():
                yield node.over.stream, node.value, False
            case Occurs() | TimeTo() | Each():
                yield from ((child, None, False) for child in node.children if isinstance(child, Stream))


def _numbers_in(value: Value, table: Events) -> list[Column]:
    """The numbers that a value takes as they are: not in a choice, nor beside a text, which may be their unit."""

    def plain(node: Node) -> bool:
        return isinstance(node, Call) and node.function not in ("if_else", "case", "missing")

    columns = [column for node in walk([value], plain) if (column := column_of(node, table))]
    return [] if any(c.type is Type.TEXT for c in columns) else [c for c in columns if c.type is Type.NUMBER]


def _columns_in(condition: Value, table: Events) -> set[Column]:
    """Nothing if it reads more than the event's own columns."""
    leaves = [n for n in walk([condition], _is_computed) if isinstance(n, Value) and not _is_computed(n)]
    columns = [column_of(leaf, table) for leaf in leaves]
    return {column for column in columns if column} if all(columns) else set()


def _is_computed(node: Node) -> bool:
    return isinstance(node, Call | Matches | Factor | Constant)


def _tallies(
    context: Context,
    root: Root,
    descendants: Descendants,
    table: Events,
    readings: Mapping[Reading, list[str | None] | None],
    shrink: Callable[[pl.DataFrame], pl.DataFrame],
) -> list[pl.DataFrame]:
    """Each reading's events, shrunk. If it has a list of codes, only theirs, with their patients."""
    tested = [column for r in readings for condition in r.conditions for column in _columns_in(condition, table)]
    columns = in_hash_order([*(r.column for r in readings), *tested, *filter(None, [table.code])])

    def tally(arrays: Arrays) -> list[pl.DataFrame]:
        piece, frames = PieceOfEvents(table, arrays, descendants), []
        for reading, codes in readings.items():
            numbers = floats_of(arrays[reading.column], Type.NUMBER)
            rows = np.flatnonzero(piece.all_true(reading.conditions) & (numbers > 0) & np.isfinite(numbers))
            events = pl.DataFrame({"row": rows, "value": pl.Series(numbers[rows]).round_sig_figs(3)}).with_columns(
                code=texts_in(arrays, table.code, rows) if table.code else pl.lit(None, pl.String),
                count=pl.lit(1, pl.Int64),
            )
            if codes:
                events = events.filter(pl.col("code").is_in(codes, nulls_equal=True))
                patients = patients_of(table, arrays, events["row"].to_numpy())
                events = events.with_columns(pl.col("value").round_sig_figs(2), patient=patients)
            frames.append(shrink(events))
        return frames

    return merged(read_pieces(context, root, table.source, columns, table.id, tally), [shrink] * len(readings))


def _counted(events: pl.DataFrame) -> pl.DataFrame:
    return events.group_by("code", "value").agg(pl.col("count").sum())


def _witnesses(events: pl.DataFrame) -> pl.DataFrame:
    return some_patients(events.select("code", "value", "patient"), ["code", "value"])


class _Suspects:
    """The codes of one reading, alone or in a list, whose values fall into two clusters."""

    def __init__(self, selections: list[Selection], counts: pl.DataFrame, descendants: Descendants) -> None:
        counts = counts.sort("code", "value")
        self._values, self._counts = counts["value"].to_numpy(), counts["count"].to_numpy()
        self._spans, end = {}, 0
        for length, code in counts["code"].rle().struct.unnest().rows():
            self._spans[code] = slice(end, end := end + length)
        levels = tuple(sorted(code for code in self._spans if code is not None))
        codes = DistinctCodes(levels, descendants)
        self._chosen: list[tuple[Group, bool]] = []
        for selection in dict.fromkeys(selections):
            met = zip((None, *levels), codes.all_true(selection.on_code), strict=True)
            self._chosen.append((tuple(code for code, true in met if true and code in self._spans), selection.pooled))
        groups = {(code,) for chosen, _ in self._chosen for code in chosen}
        groups |= {chosen for chosen, pooled in self._chosen if pooled and chosen}
        self._clusters = {group: found for group in groups if (found := self._clusters_in(group))}
        self.codes = list({code for group in self._clusters for code in group})

    def _clusters_in(self, group: Group) -> Clusters | None:
        spans = [self._spans[code] for code in group]
        values, counts = (np.concatenate([held[span] for span in spans]) for held in (self._values, self._counts))
        if len(values) < 2 * FEWEST_DISTINCT or counts.sum() < 2 * FEWEST_VALUES:
            return None
        values, places = np.unique(values, return_inverse=True)
        return two_clusters(values, np.bincount(places, counts).astype(np.int64))

    def notices(self, place: str, patients: pl.DataFrame, policy: Policy) -> Iterator[Notice]:
        found: dict[Group, Notice | None] = {}

        def judge(group: Group) -> Notice | None:
            if group in self._clusters and group not in found:
                theirs = patients.filter(pl.col("code").is_in(list(group), nulls_equal=True))
                found[group] = _notice(place, group, self._clusters[group], theirs, policy)
            return found.get(group)

        for chosen, pooled in self._chosen:
            singly = [judge((code,)) for code in chosen]
            if pooled and not any(singly):
                judge(chosen)
        return filter(None, found.values())


def _notice(place: str, codes: Group, clusters: Clusters, patients: pl.DataFrame, policy: Policy) -> Notice | None:
    lower = pl.col("value") < (clusters.low * clusters.high) ** 0.5
    fewest = min(patients.filter(side)["patient"].n_unique() for side in (lower, ~lower))
    if fewest < FEWEST_PATIENTS:
        return None
    text, levels = "{place} looks like mixed units", {}
    if codes != (None,):
        # A list is named by its commonest codes.
        sizes = (
            patients.drop_nulls("code")
            .group_by("code")
            .agg(n=pl.col("patient").n_unique().clip(upper_bound=ENOUGH_PATIENTS))
        )
        named = sizes.sort(-pl.col("n").cast(pl.Int64), "code").head(3).rows()
        levels = {f"code{n}": level for n, level in enumerate(named)}
        text += " for the code " if len(codes) == 1 else " between the codes of one list, such as "
        text += ", ".join(f'"{{{key}}}"' for key in levels)
    # A median is one patient's value, so more than a few patients must lie beyond it.
    if fewest // 2 > policy.limit:
        text += ": its values cluster around {low} and around {high}"
        levels |= {key: (f"{float(f'{m:.2g}'):g}", fewest // 2) for key, m in vars(clusters).items()}
    return Notice(text + ". Convert them with `derive`, or keep one unit.", {"place": place}, levels=levels)
