"""The figures of performance: their names, and how one is printed."""

from dataclasses import dataclass

from ....compiler.plan import NamedModel
from .. import wording


@dataclass(frozen=True)
class Measure:
    name: str
    group: str
    decimals: int = 3


MEASURES = {
    "n": Measure("Sample size", "Numbers", 0),
    "events": Measure("Events", "Numbers", 0),
    "rate": Measure("Events per 1,000 person-years", "Numbers", 1),
    "harrell_c": Measure("Harrell's C", "Discrimination"),
    "uno_c": Measure("Uno's C", "Discrimination"),
    "auc": Measure("Area under the ROC curve", "Discrimination"),
    "auprc": Measure("Average precision", "Discrimination"),
    "royston_d": Measure("Royston's D", "Discrimination", 2),
    "royston_r2": Measure("R² of Royston's D", "Discrimination"),
    "oe": Measure("Observed / expected", "Calibration", 2),
    "cal_intercept": Measure("Calibration intercept", "Calibration", 2),
    "cal_slope": Measure("Calibration slope", "Calibration", 2),
    "ici": Measure("Integrated calibration index", "Calibration"),
    "brier": Measure("Brier score", "Overall accuracy"),
    "scaled_brier": Measure("Scaled Brier score", "Overall accuracy"),
    "sensitivity": Measure("Sensitivity", "Classification"),
    "specificity": Measure("Specificity", "Classification"),
    "ppv": Measure("Positive predictive value", "Classification"),
    "npv": Measure("Negative predictive value", "Classification"),
    "net_benefit": Measure("Net benefit", "Classification"),
    "ppv_top": Measure("Positive predictive value of the highest risks", "Classification"),
    "sensitivity_top": Measure("Sensitivity of the highest risks", "Classification"),
}
# Each place in a summary takes the first of its metrics that a part has, with a reading for a clinician.
HEADLINES = (
    (("harrell_c", "auc"), "How well it ranks patients, from 0.5 (chance) to 1 (perfect)."),
    (("oe",), "1 is ideal; above 1, the predicted risks are too low."),
    (("cal_slope",), "1 is ideal; below 1, the predicted risks are too extreme."),
)
IDEAL = {"oe": 1.0, "cal_slope": 1.0}


def measure_of(metric: str) -> Measure:
    return MEASURES.get(metric, Measure(f"`{metric}`", "Other"))


def name_of(model: NamedModel, row: wording.Record) -> str:
    return measure_of(row["metric"]).name + wording.horizon(model, row["horizon"])


def variation(row: wording.Record) -> str:
    """How a figure varies over folds, repeats, periods or sites. None of these is a confidence interval."""
    ranges = {
        row.get("spread_over"): (row.get("spread_low"), row.get("spread_high")),
        "new site": (row.get("prediction_lower"), row.get("prediction_upper")),
    }
    return "; ".join(
        f"{name}: {wording.between(low, high, measure_of(row['metric']).decimals)}"
        for name, (low, high) in ranges.items()
        if low is not None and high is not None
    )


def figure_of(row: wording.Record) -> str:
    return wording.with_interval(row, measure_of(row["metric"]).decimals)


def cell(row: wording.Record | None) -> str:
    """The estimate with its confidence interval, and its variation on a line of its own."""
    if row is None:
        return ""
    return f"{figure_of(row)}\n{variation(row)}".strip()
