"""Paired differences between models."""

from collections.abc import Iterator

from .....compiler.plan import NamedAnalysis
from ....results import Results
from ... import wording
from ...blocks import Block, Figure, Forest, Grid, Paragraph, Row
from ...disclosure import Table
from ...released import Released
from ..measures import figure_of, measure_of
from .kind import Kind, model_called, plotted, rows_used

MOST_PAIRS_PLOTTED = 3  # with more, each model is plotted against the first
_OWN = ("first_estimate", "second_estimate")
_NOTE = (
    "A positive difference favours the second model. Each pair is measured on the rows that both predict; with several "
    "folds or sites, it is the plain mean over those of the first repeat. q is p adjusted for these comparisons by "
    "Benjamini, Krieger and Yekutieli's two stages: q ≤ 0.05 holds the false discovery rate to 5%."
)


def tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    figures = ("estimate", "se", "lower", "upper", "p", "q", *_OWN, "note")
    labels = ("plan", "part", "first", "second", "metric")
    return {"": Table(results.analysed[named.name].tables[""], labels, (), figures, ("support",))}


def blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    records = released.tables[named.name].to_dicts()
    measure = measure_of(records[0]["metric"])
    rows, estimates, reasons, every_pair = [], [], [], len(records) <= MOST_PAIRS_PLOTTED
    for record in records:
        first, second = (model_called(released.plan, record[side]).title for side in ("first", "second"))
        own = ("" if record[name] is None else wording.fixed(record[name], measure.decimals) for name in _OWN)
        tests = (wording.p_value(record[name]) for name in ("p", "q"))
        rows.append(Row([f"`{first}`", f"`{second}`", *own, figure_of(record), *tests]))
        if every_pair:
            estimates.append(plotted(f"{second} − {first}", record))
        elif record["first"] == records[0]["first"]:
            estimates.append(plotted(second, record))
        reasons += [(record["note"], f"`{second}` − `{first}`")] if record["note"] else []
    caption = f"{measure.name}: paired differences, with 95% confidence intervals."
    headers = ["First model", "Second model", "First", "Second", "Difference", "p", "q"]
    trajectory = next((one for one in released.plan.analyses if one.node == named.node.options.get("of")), None)
    if trajectory:
        yield Paragraph(f"Each patient is judged by their highest running score in `{trajectory.title}`.")
    yield rows_used(released.plan, trajectory or named, records[0])
    yield Grid(caption, headers, rows, f"{_NOTE} {wording.reasons(reasons)}", words=2)
    if any(record["estimate"] is not None for record in records):
        axis, baseline = "Difference", model_called(released.plan, records[0]["first"]).title
        if not every_pair:
            axis = f"Difference from {wording.clipped(baseline, 40)}"
            caption += f" Each model less `{baseline}`; the table has every pair."
        forest = Forest(measure.name, axis, tuple(estimates), reference=0)
        yield Figure(f"analysis-{named.name}", caption, [forest])


KIND = Kind("Comparison of models", tables, blocks, ("23a",))
