"""SHAP attributions, and their stability."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from .....compiler.plan import NamedAnalysis
from ....results import Results
from ... import wording
from ...blocks import Block, Dot, Estimate, Figure, Forest, Grid, Paragraph, Row
from ...disclosure import Policy, Table
from ...released import Released
from .kind import Kind, model_called, rows_used

_PLACE = ("plan", "model", "part", "sample")
_SIMILARITY = ("similarity", "spread_low", "spread_high")
_SCALE = (
    "An attribution is how far a feature moves a row's score from the average, before any calibration: in log odds or "
    "log hazard, or for a forest in risk. It describes the model, and not what causes the outcome."
)
_BANDS = 60  # along the axis of a summary plot; dots within one are stacked


def _without_rare(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """The row goes altogether, since a feature's name may hold a rare level."""
    return frame.filter(pl.col("support") > policy.limit)


def _of_features(frame: pl.DataFrame, *figures: str) -> Table:
    return Table(frame, (*_PLACE, "feature"), (), ("mean_abs_shap", *figures), ("support",), before=_without_rare)


def tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    found = results.analysed[named.name].tables
    rows = Table(found["rows"], ("model", "id", "index", "feature"), (), ("value", "shap"), (), private=True)
    return {"": _of_features(found[""]), "rows": rows}


def blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    points = released.tables.get(f"{named.name}_rows")
    yield Paragraph(_SCALE)
    for (name,), own in released.tables[named.name].group_by("model", maintain_order=True):
        title, top = model_called(released.plan, name).title, own[: int(named.node.options["top"])]
        yield from _rows_explained(released, named, top.row(0, named=True))
        top = _titled(released, top)
        sizes = top.select("title", "mean_abs_shap").rows()
        bars = tuple(Estimate(label, size, 0, size, wording.significant(size), "bar") for label, size in sizes)
        caption = f"The leading features of `{title}`, by their mean absolute attribution."
        yield Figure(f"analysis-{named.name}-{name}", caption, [Forest(title, "Mean absolute SHAP value", bars, 0)])
        if points is not None:
            swarms = _swarms(points.filter(model=name), dict(top.select("feature", "title").rows()))
            caption = (
                f"Summary plot of `{title}`, with a dot for each of {len(swarms[0].dots):,} rows. Blue is a low "
                "value of the feature and orange a high one; grey is missing, or not one number."
            )
            yield Figure(f"analysis-{named.name}-{name}-summary", caption, [Forest(title, "SHAP value", swarms, 0)])
    if released.policy.hides:
        yield Paragraph(
            "Features that few patients have are left out. The summary plot shows single patients, so it is only in "
            "the report under `private/`."
        )


def _titled(released: Released, features: pl.DataFrame) -> pl.DataFrame:
    titles = [wording.title_of_feature(released.plan, name) for name in features["feature"]]
    return features.with_columns(title=pl.Series(titles, dtype=pl.String))


def _rows_explained(released: Released, named: NamedAnalysis, record: wording.Record) -> Iterator[Block]:
    yield rows_used(released.plan, named, record)
    if record["sample"]:
        yield Paragraph(f"Of those, {record['sample']:,} were drawn at random by the study's seed.")


def _swarms(points: pl.DataFrame, titles: dict[str, str]) -> tuple[Estimate, ...]:
    everything, value = points["shap"].to_numpy(), pl.col("value")
    band = (pl.col("shap") / (float(np.ptp(everything)) / _BANDS or 1.0)).round()
    place, rank = pl.int_range(pl.len()).over("feature", band), value.rank()
    height = (place + 1) // 2 * (place % 2 * 2 - 1)
    points = points.with_columns(height=height, shade=((rank - rank.min()) / (rank.max() - rank.min())).over("feature"))
    points = points.with_columns(
        pl.col("height") / pl.col("height").abs().max().over("feature").clip(4), pl.col("shade").fill_nan(None)
    )
    return tuple(
        Estimate(title, dots=tuple(Dot(*dot) for dot in points.filter(feature=name)["shap", "height", "shade"].rows()))
        for name, title in titles.items()
    )


def stability_tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    found = results.analysed[named.name].tables
    refits = Table(found[""], (*_PLACE, "refit"), (), ("similarity",), ("support",))
    return {"": refits, "features": _of_features(found["features"], *_SIMILARITY)}


def stability_blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    options, rows, figures = named.node.options, [], []
    for (name,), refits in released.tables[named.name].group_by("model", maintain_order=True):
        title, found = model_called(released.plan, name).title, refits["similarity"].drop_nulls().to_numpy()
        yield from _rows_explained(released, named, refits.row(0, named=True))
        if not len(found):
            rows.append(Row([f"`{title}`", f"{len(refits):,}", *[wording.HIDDEN] * 3]))
            continue
        whole = float(found.mean()), float(found.min()), float(found.max())
        rows.append(Row([f"`{title}`", f"{len(refits):,}", *(wording.fixed(figure, 3) for figure in whole)]))
        features = _titled(released, released.tables[f"{named.name}_features"].filter(model=name))
        lines = tuple(
            _similarity(*line) for line in [("All of these together", *whole), *features["title", *_SIMILARITY].rows()]
        )
        caption = f"Stability of the leading features of `{title}`: the mean of the refits, and the lowest to highest."
        figures.append(Figure(f"analysis-{named.name}-{name}", caption, [Forest(title, "Cosine similarity", lines, 1)]))
    yield Grid(
        f"Cosine similarity between the model's attributions and those of refits to "
        f"{wording.percent(options['fraction'])} of its training patients.",
        ["Model", "Refits", "Mean", "Lowest", "Highest"],
        rows,
        f"Over the rows and up to {int(options['top'])} leading features. 1 is the same pattern, and 0 an unrelated "
        "one. Refits keep any tuned options. With several folds, the first is used.",
    )
    yield from figures


def _similarity(label: str, mean: float, low: float, high: float) -> Estimate:
    return Estimate(label, mean, low, high, f"{wording.fixed(mean, 2)} [{wording.between(low, high, 2)}]", "range")


KIND = Kind("SHAP attributions", tables, blocks)
STABILITY = Kind("Stability of attributions", stability_tables, stability_blocks)
