"""The options that each final fit chose, and the trials that it chose them from."""

from collections.abc import Iterator

import polars as pl

from ....compiler.plan import NamedModel
from .. import wording
from ..blocks import Block, Chart, Figure, Grid, Row, Series, span
from ..released import Released
from .overview import folded

_METRICS = {
    "deviance": "Mean deviance",
    "brier": "Brier score",
    "auc": "AUC",
    "auprc": "Average precision",
    "harrell_c": "Harrell's C",
}
_MOST_LISTED = 6  # of the values tried
_NOTE = (
    "The last column is from the `tune` part, or else the mean over inner folds. It was chosen for being the best, so "
    "it is no estimate of performance. Every trial is in `tables/tuning.csv`."
)


def blocks(released: Released, searches: list[tuple[NamedModel, pl.DataFrame]]) -> Iterator[Block]:
    for model, trials in searches:
        yield from folded(released, model, [_choices(model, trials)])
    drawn = [(model, trials) for model, trials in searches if not model.node.options["by"] and trials["score"].count()]
    if drawn:
        caption = "Each trial of the final fit's search, in the order tried. Trials that failed are not drawn."
        yield Figure("tuning", caption, [_chart(*search) for search in drawn])


def _choices(model: NamedModel, trials: pl.DataFrame) -> Grid:
    rows = []
    for row in trials.filter("chosen").to_dicts():
        score = wording.HIDDEN if row["score"] is None else wording.significant(row["score"], 4)
        tried = _tried(trials.filter(term=row["term"])["value"])
        rows.append(Row([f"`{row['term']}`", _short(row["value"]), tried, score]))
    rows += [Row([f"`{term}`", wording.HIDDEN, "", ""]) for term in trials.filter("hidden")["term"].unique().sort()]
    headers = ["Option", "Chosen", "Tried", f"{_METRICS[trials['metric'][0]]} of the best trial"]
    return Grid(f"The options chosen for the final fit of `{model.title}`.", headers, rows, _NOTE, 3)


def _short(value: str) -> str:
    number = pl.Series([value]).cast(pl.Float64, strict=False)[0]
    return value if number is None or number.is_integer() else f"{number:.3g}"


def _tried(values: pl.Series) -> str:
    distinct = values.drop_nulls().unique().sort()
    numbers = distinct.cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        return ", ".join(distinct)
    rising = [_short(value) for value in distinct.gather(numbers.arg_sort())]
    return ", ".join(rising) if len(rising) <= _MOST_LISTED else f"{len(rising)} values, {rising[0]} to {rising[-1]}"


def _chart(model: NamedModel, trials: pl.DataFrame) -> Chart:
    each = trials.drop_nulls("score").unique("trial", maintain_order=True)
    best, last = each.filter("chosen"), max(trials["trial"])
    low, high = span(each["score"])
    series = (
        Series(tuple(each["trial"]), tuple(each["score"]), "points", 0),
        Series(tuple(best["trial"]) * 2, (low, high), "dashed", label="Chosen"),
    )
    ticks = tuple((float(trial), str(trial)) for trial in range(1, last + 1, last // 8 + 1))
    extent = (low, high + (high - low) / 8)
    return Chart(
        model.title, "Trial", _METRICS[each["metric"][0]], (0.5, last + 0.5), extent, series, "upper left", ticks
    )
