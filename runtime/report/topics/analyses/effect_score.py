"""Effect scores of flags and factors, and the effect of each number over its range."""

from collections.abc import Iterator

import polars as pl

from .....compiler.plan import NamedAnalysis, NamedModel
from ....results import Results
from ... import wording
from ...blocks import Block, Chart, Figure, Folded, Forest, Grid, Paragraph, Row, Series, span
from ...disclosure import Policy, Table
from ...released import Released
from .explaining import cut_short, explained_on, largest, models_in, of_model, point, titled, without_rare
from .kind import Kind

MOST_CHARTS = 12
MOST_VALUES = 200
_LABELS = ("plan", "part", "model", "feature", "scale", "horizon")


def tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    found, support = results.analysed[named.name].tables, ("support",)
    points = ("value", "estimate", "smooth")
    return {
        "": Table(found[""], (*_LABELS, "reference"), (), ("estimate", "signed"), support, before=without_rare),
        "values": Table(
            found["values"], (*_LABELS, "reference", "value"), (), ("estimate",), support, before=without_rare
        ),
        "bands": Table(found["bands"], _LABELS, (), ("reference", "value", "estimate"), support, before=_coarse),
        "rows": Table(found["rows"], ("model", "feature", "id", "index"), (), points, (), private=True),
    }


def _coarse(bands: pl.DataFrame, _policy: Policy) -> pl.DataFrame:
    """A median is some patient's own value, and an exact mean names the count beneath it."""
    return bands.with_columns(pl.col("reference", "value").round_sig_figs(4), pl.col("estimate").round_sig_figs(3))


def blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    yield Paragraph(
        "A row's effect is its log odds less its log odds with one feature at its reference. The effects of the rows "
        "that share a value are averaged, and a feature's score is the sum of the sizes of those averages. Numbers "
        "get a curve and no score. Rows that lack a feature are left out of its figures."
    )
    for number, model in enumerate(models_in(released, named), 1):
        scores, values, bands, points = (
            of_model(released, named.name + part, model) for part in ("", "_values", "_bands", "_rows")
        )
        if (any_table := bands if scores is None else scores) is None:
            yield Paragraph(f"`{model.title}` has no feature to show.")
            continue
        first, name = any_table.row(0, named=True), f"analysis-{named.name}-{number}"
        scale = f"{first['scale']}{wording.horizon(model, first['horizon'])}"
        yield explained_on(released, named, model, first)
        if first["scale"] == "score":
            yield Paragraph(f"`{model.title}` gives no risk, so its own score stands in for the log odds.")
        if scores is not None:
            rows = tuple(point(row["title"], row, 3) for row in titled(released, largest(scores)).to_dicts())
            forest = Forest(model.title, f"Effect score, in {scale}", rows, reference=0)
            yield Figure(f"{name}-scores", f"Effect scores of flags and factors.{cut_short(scores)}", [forest])
        if values is not None:
            yield Folded("The effect of each value", [_by_value(titled(released, values), scale)])
        if bands is not None and len(shown := bands.drop_nulls("estimate")):
            yield _curves(f"{name}-numbers", model, titled(released, shown), points, scale)


def _by_value(values: pl.DataFrame, scale: str) -> Grid:
    rows = [
        Row([row["title"], row["value"], row["reference"], point("", row, 3).text])
        for row in largest(values, most=MOST_VALUES).to_dicts()
    ]
    caption = f"The mean change in {scale} from the reference.{cut_short(values, MOST_VALUES)}"
    return Grid(caption, ["Feature", "Value", "Reference", "Mean effect"], rows, words=3)


def _curves(name: str, model: NamedModel, bands: pl.DataFrame, points: pl.DataFrame | None, scale: str) -> Figure:
    sizes = bands.group_by("feature", maintain_order=True).agg(pl.col("estimate").abs().mean())
    charts = []
    for feature in largest(sizes, most=MOST_CHARTS)["feature"]:
        own = bands.filter(feature=feature)
        series = [Series(tuple(own["value"]), tuple(own["estimate"]), "joined", 0)]
        if points is not None and len(each := points.filter(feature=feature).sort("value")):
            x = tuple(each["value"])
            series = [
                Series(x, tuple(each["estimate"]), "scatter", 0),
                Series(x, tuple(each["smooth"]), "line", 1, "LOWESS"),
            ]
        x_range = span(x for one in series for x in one.x)
        y_range = span([0, *(y for one in series for y in one.y)])
        label = wording.clipped(own["title"][0], 44)
        title = f"{label}, against {own['reference'][0]:.4g}"
        zero = Series(x_range, (0, 0), "dashed")
        charts.append(Chart(title, label, f"Change in {scale}", x_range, y_range, (zero, *series), "upper left"))
    drawn = "a point for each row, of a seeded sample of 1,000 if there are more, and a LOWESS line"
    if points is None:
        drawn = "the mean in each tenth of the rows. The scatter of patients is in the private report only"
    return Figure(
        name, f"The effect of each number in `{model.title}`: {drawn}.{cut_short(sizes, MOST_CHARTS)}", charts
    )


KIND = Kind("Effect scores", tables, blocks)
