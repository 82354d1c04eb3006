"""Table 1: the cohort's features and outcomes, overall and by group."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import polars as pl

from ....compiler.plan import Named, Outcome, Plan, Type, Value
from ...context import Context
from ...dataset import Dataset, Times
from ...results import Extracted, Results
from .. import wording
from ..blocks import Grid, Row, Section
from ..disclosure import Policy, Table
from ..released import Released, Topic
from .describe import MISSING, OTHER, Cells, Group, categories_of, count_levels, group_of, in_unit, summarise
from .flow import has_repeated_rows, unit_of
from .parts import NAMES

OVERALL = "Overall"
DEVELOPMENT = "Development"
MOST_GROUPS = 12
CALENDAR = ["date", "datetime"]
STATISTICS = ("mean", "sd", "median", "q1", "q3")
LABELS = ("feature", "label", "type", "level", "group")
SCHEMA: dict = (
    dict.fromkeys(LABELS, pl.String)
    | dict.fromkeys(("count", "patients", "differing", "group_patients"), pl.Int64)
    | dict.fromkeys(("written", "group_written"), pl.Boolean)
    | dict.fromkeys((*STATISTICS, "gap"), pl.Float64)
)


def values_needed(plan: Plan) -> Iterable[Value]:
    """What Table 1 needs extracted."""
    listed = [*plan.report.table_one, plan.report.table_one_by]
    return [named.node for named in listed if named and isinstance(named.node, Value)]


def tables(context: Context, results: Results) -> dict[str, Table]:
    dataset, plan = results.extracted.dataset, results.plan
    groups = [group_of(dataset, OVERALL, slice(None)), *_groups(results)]
    sizes = {group.name: _size(dataset, group) for group in groups}
    subjects = [*plan.report.table_one, *plan.outcomes]
    described = context.map("Describing the cohort", partial(_describe, results.extracted, groups), subjects)
    cells = [*sizes.values(), *(cell for found in described for cell in found)]
    written = {group.name: group.written for group in groups}
    cells = [c | {"group_patients": sizes[c["group"]]["patients"], "group_written": written[c["group"]]} for c in cells]
    table = Table(
        pl.DataFrame(cells, schema=SCHEMA),
        labels=LABELS,
        counts=("count",),
        figures=STATISTICS,
        support=("patients", "group_patients"),
        exact={"count": (pl.col("group") == OVERALL) | _are_apart(results, groups)},
        sums=(("label", "feature", "group"), ("label", "feature", "level")),
        grains=tuple((name, f"{name}_grain") for name in STATISTICS),
        before=_protect,
        after=_with_percentages,
    )
    return {"table_one": table}


def _are_apart(results: Results, groups: list[Group]) -> bool:
    """Two plans may hold out the same rows, and exact sizes would tell how many."""
    dataset = results.extracted.dataset
    return sum(len(dataset.patient[group.rows]) for group in groups[1:]) in (0, len(dataset))


def exact_sizes(results: Results, outcome: Outcome, policy: Policy) -> list[tuple[int, int]]:
    """Each column's rows and events, which another table may repeat; none if any of the outcome's cells is hidden."""
    dataset = results.extracted.dataset
    groups = [group_of(dataset, OVERALL, slice(None)), *_groups(results)]
    columns = [count_levels(categories_of(dataset, outcome), group) for group in groups]
    if any(policy.small(cell["patients"]) for cells in columns for cell in cells):
        return []
    sizes = [(sum(cell["count"] for cell in cells), cells[1]["count"]) for cells in columns]
    return sizes if _are_apart(results, groups) else sizes[:1]


def _size(dataset: Dataset, group: Group) -> dict:
    rows = len(dataset.patient[group.rows])
    size = {"count": rows, "patients": group.patients_among(np.ones(rows, bool)), "written": True}
    return size | {"feature": "(all)", "type": "size", "group": group.name}


def _groups(results: Results) -> list[Group]:
    dataset, plan = results.extracted.dataset, results.plan
    if by := plan.report.table_one_by:
        found = categories_of(results.extracted.holding(by.node), by.node, MOST_GROUPS)
        levels = [(name, found.codes == code) for code, name in [*enumerate(found.names), (-1, MISSING)]]
        safe = found.written | {MISSING}
        return [group_of(dataset, f"{by.title}: {name}", rows, name in safe) for name, rows in levels if rows.any()]
    held_out = {
        f"{NAMES[part]}: {wording.title_of_plan(plan, name)}": rows
        for name, parts in (results.validated.parts if results.validated else {}).items()
        for part, rows in parts.items()
        if part != "train"
    }
    if not held_out:
        return []
    development = ~np.logical_or.reduce(list(held_out.values()))
    return [group_of(dataset, name, rows) for name, rows in ({DEVELOPMENT: development} | held_out).items()]


def _describe(extracted: Extracted, groups: list[Group], named: Named[Value] | Named[Outcome]) -> Cells:
    dataset, node, cells = extracted.holding(named.node), named.node, []

    def add(label: str, kind: str, found: Iterable[Cells]) -> None:
        for group, ours in zip(groups, found, strict=True):
            cells.extend(
                cell | {"feature": named.name, "label": label, "type": kind, "group": group.name} for cell in ours
            )

    if isinstance(node, Value) and node.type not in (Type.FLAG, Type.TEXT):
        unit = " (calendar year)" if node.type.is_calendar else " (days)" if node.type is Type.DURATION else ""
        numbers = in_unit(dataset.numbers(node), node.type)
        add(named.title + unit, node.type.value, (summarise(numbers, group) for group in groups))
        return cells
    categories = categories_of(dataset, node)
    label, kind = (named.title, node.type.value) if isinstance(node, Value) else (f"Outcome: {named.title}", "outcome")
    add(label, kind, (count_levels(categories, group) for group in groups))
    if isinstance(node, Outcome) and isinstance(outcome := dataset.outcomes[node], Times):
        label = f"Time to event or censoring: {named.title}" + (" (days)" if outcome.in_days else "")
        add(label, "time", (summarise(outcome.cut(outcome.until).time, group) for group in groups))
    return cells


def _protect(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    frame = _unname_small_groups(_pool_rare_levels(frame, policy), policy)
    patients, few_differ = pl.col("patients"), policy.is_small(pl.col("differing"))
    # A quantile is one patient's value, so more than a few patients must lie beyond it.
    quantiles = {"median": patients // 2 > policy.limit} | dict.fromkeys(("q1", "q3"), patients // 4 > policy.limit)
    few = policy.is_small(patients)
    shown = {name: enough & ~_covers(few, policy) for name, enough in quantiles.items()}
    shown |= dict.fromkeys(("mean", "sd"), ~few_differ & ~_covers(few | few_differ, policy))
    shown["sd"] &= pl.col("gap").is_null()  # of two values, it follows from the exact share
    return frame.with_columns(
        *(pl.when(condition).then(name).alias(name) for name, condition in shown.items()),
        *(_grain(name).alias(f"{name}_grain") for name in STATISTICS),
    )


def _covers(thin: pl.Expr, policy: Policy) -> pl.Expr:
    """The smallest sound group, hidden too so that the overall figure less the others' does not leave a thin one's."""
    line, grouped = ("feature", "label", "level"), pl.col("group") != OVERALL
    sound = grouped & ~thin & (pl.col("patients") > 0)
    already = (sound & policy.is_small(pl.col("group_patients"))).any().over(line)
    smallest = pl.when(sound).then("patients").rank("ordinal").over(line) == 1
    return ((grouped & thin).any().over(line) & ~already & smallest).fill_null(False)


def _grain(statistic: str) -> pl.Expr:
    """Three digits of the figure or of the spread: in full, a mean gives away its count and a median a patient."""
    step = 10.0 ** (pl.min_horizontal(pl.col(statistic).abs(), pl.col("sd").replace(0, None)).log10().floor() - 2)
    grain = pl.when(pl.col("type").is_in(CALENDAR)).then(0.1).otherwise(step) / 5
    # The mean of a number with two values is a ratio of counts.
    return pl.max_horizontal(grain, pl.col("gap") / pl.col("count")) if statistic == "mean" else grain


def _pool_rare_levels(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    rare = ~pl.col("written") & (pl.col("patients").max().over("label", "feature", "level") <= policy.limit)
    frame = frame.with_columns(level=pl.when(rare).then(pl.lit(OTHER)).otherwise("level"))
    one_row_each = (pl.col("patients") == pl.col("count")).all() & ~pl.col("repeats").any()
    repeats = (pl.col("patients") != pl.col("count")).any()
    return (
        frame.with_columns(repeats=repeats)
        .group_by(LABELS, maintain_order=True)
        .agg(
            pl.exclude("count", "patients").first(),
            pl.col("count").sum(),
            # A patient with several rows may be in several levels.
            patients=pl.when(one_row_each).then(pl.col("patients").sum()).otherwise(pl.col("patients").max()),
        )
        .pipe(_pooled_levels_last)
    )


def _pooled_levels_last(frame: pl.DataFrame) -> pl.DataFrame:
    """Their place in the alphabet would hint at their names."""
    place = pl.col("place").min().over("label", "feature", "group")
    last = pl.col("level").replace_strict({OTHER: 1, MISSING: 2}, default=0)
    return frame.with_row_index("place").sort(place, last, maintain_order=True)


def _unname_small_groups(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    sizes = frame.filter(type="size").select("group", "patients", "group_written").rows()
    small = [(name, written) for name, patients, written in sizes if policy.small(patients)]
    if small and not policy.rounds:  # the other groups' exact counts would give theirs away
        others = [(patients, name) for name, patients, _ in sizes[1:] if patients > policy.limit]
        also = pl.col("group").is_in([name for _, name in sorted(others)[:1]])
        frame = frame.with_columns(group_patients=pl.when(also).then(1).otherwise("group_patients"))
    names = {name: f"(rare group {n})" for n, name in enumerate((name for name, safe in small if not safe), 1)}
    return frame.with_columns(pl.col("group").replace(names)).sort(
        pl.col("group").is_in(list(names.values())), maintain_order=True
    )


def _with_percentages(frame: pl.DataFrame) -> pl.DataFrame:
    share = 100 * pl.col("count") / pl.col("count").first().over("group")
    return frame.with_columns(percent=pl.when(pl.col("level").is_not_null()).then(share.fill_nan(None)))


def sections(released: Released) -> Iterator[Section]:
    table = released.tables["table_one"]
    sizes = table.filter(type="size")
    lines: dict[tuple[str, str, str], dict[str | None, list[wording.Record]]] = {}
    for cell in table.filter(pl.col("type") != "size").to_dicts():
        lines.setdefault((cell["feature"], cell["label"], cell["type"]), {}).setdefault(cell["level"], []).append(cell)
    rows = [Row([unit_of(released).capitalize(), *map(wording.count, sizes["count"])])]
    for (_, label, kind), levels in lines.items():
        rows += _rows(label, kind, levels, released.policy)
    compared = DEVELOPMENT in sizes["group"]
    caption = "Characteristics of the cohort" + (", in the development and held-out rows." if compared else ".")
    note = "Values are number (%) unless stated. Percentages are of all rows in the column. SD: standard deviation."
    if has_repeated_rows(released):
        note += " A row is one moment of prediction, so a patient counts once for each of their rows."
    if families := [f"`{named.name}`" for named in released.plan.features if named.node.families]:
        note += f" Features with a value for each code are not shown: {', '.join(families)}."
    grid = Grid(caption, ["Characteristic", *sizes["group"]], rows, note)
    yield Section("characteristics", "Characteristics", ("20b", "20c") if compared else ("20b",), [grid])


def _rows(label: str, kind: str, levels: dict[str | None, list[wording.Record]], policy: Policy) -> list[Row]:
    missing = levels.pop(MISSING)
    if summaries := levels.get(None):
        rows = [Row([label], "heading"), *_summary_rows(summaries, kind, policy)]
    elif kind == "flag":
        rows = [Row([label, *map(_share, levels["true"])])]
    else:
        rows = [Row([label], "heading")]
        rows += [Row([level or "", *map(_share, cells)], "indented") for level, cells in levels.items()]
    if missing[0]["count"] != 0:
        rows.append(Row(["Unknown" if kind == "outcome" else "Missing", *map(_share, missing)], "indented"))
    return rows


def _summary_rows(cells: list[wording.Record], kind: str, policy: Policy) -> list[Row]:
    overall = cells[0]
    spread = min(filter(None, [overall["sd"], (overall["q3"] or 0) - (overall["q1"] or 0)]), default=1)
    decimals = 1 if kind in CALENDAR else min(wording.decimals_for(spread, 3 if spread >= 10 else 2), 8)

    def spell(cell: wording.Record, centre: str, *around: str) -> str:
        if cell[centre] is None:
            return wording.HIDDEN if policy.hides and cell["count"] != 0 else "–"
        first, *rest = (wording.fixed(cell[n], decimals) for n in (centre, *around) if cell[n] is not None)
        text = f"{first} ({' to '.join(rest)})" if rest else first
        return text.replace(",", "") if kind in CALENDAR else text

    return [
        Row(["Mean (SD)", *(spell(cell, "mean", "sd") for cell in cells)], "indented"),
        Row(["Median (quartiles)", *(spell(cell, "median", "q1", "q3") for cell in cells)], "indented"),
    ]


def _share(cell: wording.Record) -> str:
    share = "" if cell["percent"] is None else f" ({cell['percent']:.1f})"
    return wording.count(cell["count"]) + share


TOPIC = Topic(tables, sections, waivers=("lookahead", "future_selection"))
