"""One table of figures from those of many repeats, periods or sites. Every table lists them in the same order."""

from collections.abc import Sequence
from statistics import median, median_low

import numpy as np

from .estimate import Range
from .pooling import pool
from .table import Row, with_spread

Table = list[Row]

COUNTS = ("n", "events")
POOLED: dict[str, Range] = dict.fromkeys(("auc", "auprc", "harrell_c", "uno_c", "royston_r2"), Range.SHARE)
POOLED |= dict.fromkeys(("royston_d", "cal_intercept", "cal_slope"), Range.REAL) | {"oe": Range.POSITIVE}


def over_repeats(tables: Sequence[Table]) -> Table:
    return tables[0] if len(tables) == 1 else [_median(rows) for rows in zip(*tables, strict=True)]


def over_periods(whole: Table, tables: Sequence[Table]) -> Table:
    return [_spread(row, rows, "periods") for row, *rows in zip(whole, *tables, strict=True)]


def over_sites(whole: Table, tables: Sequence[Table]) -> Table:
    """Figures that are not pooled by random effects stay those of all the sites' rows together."""
    return [_pooled(row, rows) if row.metric in POOLED else row for row, *rows in zip(whole, *tables, strict=True)]


def _spread(row: Row, rows: Sequence[Row], over: str) -> Row:
    figures = [(one.estimate, one.support) for one in rows if one.estimate is not None]
    return row if row.metric in COUNTS else with_spread(row, figures, over)


def _median(repeats: Sequence[Row]) -> Row:
    """Repeats use the same patients, so they do not narrow the interval: its ends are medians too."""
    rows = [row for row in repeats if row.estimate is not None]
    if not rows:
        return repeats[0]

    def middle(field: str) -> float | None:
        values = [value for row in rows if (value := getattr(row, field)) is not None]
        return (median_low if rows[0].metric in COUNTS else median)(values) if 2 * len(values) > len(rows) else None

    def end(field: str) -> float | None:
        """A repeat with no interval counts at its estimate, so that the ends enclose the median."""
        ends = [getattr(row, "estimate" if getattr(row, field) is None else field) for row in rows]
        return None if middle(field) is None else median(ends)

    notes = [row.note for row in rows if row.note]
    notes += [f"the median leaves out repeats where {row.note}" for row in repeats if row.estimate is None]
    row = Row(rows[0].metric, rows[0].horizon, middle("threshold"), middle("estimate"), middle("se"))._replace(
        lower=end("lower"),
        upper=end("upper"),
        note="; ".join(dict.fromkeys(notes)) or None,
        support=min((row.support for row in rows if row.support), default=None),
        specificity=rows[0].specificity,
        groups=min((row.groups for row in rows if row.groups), default=None),
    )
    return _spread(row, rows, "repeats")


def _pooled(whole: Row, sites: Sequence[Row]) -> Row:
    usable = [(site.estimate, site.se) for site in sites if site.se is not None]
    row = Row(whole.metric, whole.horizon, groups=len(usable))
    if len(usable) < 2:
        reason = whole.note if whole.estimate is None else None
        return row._replace(note=reason or "fewer than two sites give it with an error, so it cannot be pooled")
    figures, errors = np.array(usable).T
    note = "it leaves out sites that give no figure with an error" if len(usable) < len(sites) else None
    return row._replace(**pool(figures, errors, POOLED[whole.metric])._asdict(), support=whole.support, note=note)
