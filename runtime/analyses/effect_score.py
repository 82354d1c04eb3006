"""Effect scores: each row's log odds, less its log odds with one feature at its reference."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, logit

from ...compiler import refusal
from ...compiler.plan import NamedAnalysis, Type, ordered_levels
from ..dataset import Floats, Integers, Mask, Texts
from ..design import patients_by
from ..extraction.functions import spelt
from ..extraction.vectors import Vector, ordinal, take
from ..models.interface import Prediction
from ..notices import Notice
from ..results import Analysed
from .contrast import MOST_FLAGS
from .inputs import Input, check_computable, factor_over, training_rows, with_members
from .lowess import lowess
from .overriding import Explained, Override, referenced
from .study import Study, models_of, stacked

MOST_POINTS = 1_000  # of a scatter
BANDS = 10
_LABELS: dict = dict.fromkeys(("plan", "part", "model", "feature", "scale"), pl.String) | {"horizon": pl.Float64}
_FIGURES: dict = {"estimate": pl.Float64, "support": pl.Int64}
_LEVELS: dict = {"reference": pl.String, "rarest": pl.Int64}
_SCHEMAS = {
    "": _LABELS | _FIGURES | _LEVELS | {"signed": pl.Float64},
    "values": _LABELS | _FIGURES | _LEVELS | {"value": pl.String},
    "bands": _LABELS | _FIGURES | dict.fromkeys(("reference", "value"), pl.Float64),
    "rows": {"model": pl.String, "feature": pl.String, "row": pl.Int64}
    | dict.fromkeys(("value", "estimate", "smooth"), pl.Float64),
}
_Found = dict[str, list[dict[str, object]]]  # rows, by table


def analyse(study: Study, named: NamedAnalysis) -> Analysed:
    each = [Explained.of(study, named, model) for model in models_of(named)]
    changed = {one.value for explained in each for one in explained.inputs}
    for value in set(referenced(named)) - changed:
        raise refusal(
            f"`{study.context.plan.name_of(value)}` in the `reference` of `{named.name}` cannot be changed: the models "
            "use it only through events, times or a family",
            "name the feature that is computed from it",
        )
    return stacked([_scored(study, named, explained) for explained in each])


def _scored(study: Study, named: NamedAnalysis, explained: Explained) -> Analysed:
    model = explained.held.subject.written
    skipped = [one for one in explained.inputs if one.value.families and one.value.type is not Type.FLAG]
    inputs = list(with_members(explained.held, [one for one in explained.inputs if one not in skipped]))
    if len(inputs) > MOST_FLAGS:
        raise refusal(
            f"the model `{model.name}` has over {MOST_FLAGS:,} features, too many for `{named.name}`",
            "raise the `min_patients` of its families, or use `importance`",
        )
    check_computable(model, inputs)
    scorer = _Scorer(study, named, explained)
    found = list(study.context.map(f"Scoring effects for {named.name}", scorer.of, inputs))
    tables = {
        name: pl.DataFrame([row for own, _ in found for row in own.get(name, ())], schema)
        for name, schema in _SCHEMAS.items()
    }
    keys = explained.keys(study.context.plan)
    tables["rows"] = tables["rows"].hstack(keys[tables["rows"]["row"]]).drop("row")
    names = {"analysis": named.name, "model": model.name}
    text = "`{analysis}` gives no effect for `{family}` in the model `{model}`, since it is a family of numbers."
    notices = [Notice(text, names | {"family": one.name}, warning=False) for one in skipped]
    if scorer.scale.bounded:
        text = (
            "The model `{model}` gives risks of exactly 0 or 1, which have no log odds. `{analysis}` puts them half as "
            "far from that end as the most extreme of its other risks."
        )
        notices.append(Notice(text, names))
    return Analysed(tables, [*notices, *explained.unpredicted(named, max((lost for _, lost in found), default=0))])


@dataclass
class _Scale:
    """Log odds; or the score, for a model that gives no risk."""

    usual: Prediction
    bounded: bool = False  # a risk of 0 or 1 was met

    @property
    def name(self) -> str:
        return "score" if self.usual.risks is None or np.isnan(self.usual.risks[-1]).all() else "log odds"

    def of(self, prediction: Prediction) -> Floats:
        if prediction.risks is None or self.usual.risks is None or self.name == "score":
            return prediction.score
        risks, usual = prediction.risks[-1], self.usual.risks[-1]
        if np.allclose(risks, expit(prediction.score), rtol=1e-12, atol=0, equal_nan=True):
            return prediction.score  # it is the log odds, and stays exact where a risk rounds to 1
        if ((risks <= 0) | (risks >= 1)).any():
            self.bounded = True
        low, high = usual[usual > 0].min(initial=0.5) / 2, (1 + usual[usual < 1].max(initial=0.5)) / 2
        return logit(np.where(risks <= 0, low, np.where(risks >= 1, min(high, 1 - 1e-16), risks)))


class _Scorer:
    def __init__(self, study: Study, named: NamedAnalysis, explained: Explained) -> None:
        self._whole, self._named, self._explained = study.dataset, named, explained
        self._training, self._sample = training_rows(explained.held), explained.sample(study.context, MOST_POINTS)
        self._given = {value: constant.value for value, constant in named.node.options["reference"]}
        self.scale = _Scale(explained.predict())
        self._usual = self.scale.of(self.scale.usual)

    def of(self, one: Input) -> tuple[_Found, int]:
        """With the number of rows that could not be predicted."""
        explained, subject = self._explained, self._explained.held.subject
        column = self._whole.texts(one.value) if one.value.type is Type.TEXT else one.column(self._whole)
        reference = self._reference(one, column)
        at_reference = explained.predict([Override(one, take(reference, np.zeros(len(explained), np.int64)))])
        effects = self._usual - self.scale.of(at_reference)
        known = ~np.isnan(effects) & ~np.isnan(ordinal(column)[explained.rows])
        labels = {**explained.labels, "feature": one.name, "scale": self.scale.name}
        labels["horizon"] = subject.horizons[-1] if self.scale.name != "score" else None
        if one.value.type is Type.NUMBER and not factor_over(subject.written, one.value):
            found = self._of_number(ordinal(column), float(ordinal(reference)[0]), effects, known)
        else:
            found = self._of_levels(one, column, spelt(reference, one.value.type), effects, known)
        return {name: [labels | row for row in rows] for name, rows in found.items()}, int(np.isnan(effects).sum())

    def _reference(self, one: Input, column: Vector) -> Vector:
        """Of one row."""
        given, model = self._given.get(one.value), self._explained.held.subject.written
        factor, rows = factor_over(model, one.value), np.flatnonzero(self._training & ~np.isnan(ordinal(column)))
        if one.value.type is Type.FLAG:
            return np.array([float(given or 0)])
        if not len(rows):
            raise refusal(f"`{one.name}` is missing in every training row, so it has no effect score", "leave it out")
        if not factor:
            return np.array([np.median(ordinal(column)[rows]) if given is None else float(given)])
        texts = spelt(take(column, rows), one.value.type)
        seen = [texts.levels[code] for code in np.unique(texts.codes)]
        if given is None:
            level = ordered_levels(factor, seen)[0]
        else:
            level = given if isinstance(given, str) else spelt(np.array([float(given)]), one.value.type).levels[0]
        if level not in seen:
            raise refusal(
                f'no training row of the model `{model.name}` has "{level}", the reference of `{one.name}` in '
                f"`{self._named.name}`",
                "choose one of its levels",
            )
        return take(column, rows[texts.codes == texts.levels.index(level)][:1])

    def _of_levels(self, one: Input, column: Vector, reference: Texts, effects: Floats, known: Mask) -> _Found:
        texts, rows = spelt(column, one.value.type), self._explained.rows[known]
        size, codes, level = len(texts.levels), texts.codes[rows], reference.levels[reference.codes[0]]
        training = self._training & (texts.codes >= 0)
        learned = patients_by(self._whole.patient[training], texts.codes[training], max(size, 1))
        patients = patients_by(self._whole.patient[rows], codes, max(size, 1))
        at_reference = int(learned[texts.levels.index(level)]) if level in texts.levels else 0
        values = []
        for code in np.unique(codes):
            support = min(count for count in (patients[code], learned[code], at_reference) if count)
            rarest = min(max(patients[code], learned[code]), at_reference)
            rarest = one.patients if one.value.type is Type.FLAG else rarest
            mean = effects[known][codes == code].mean()
            values.append({"value": texts.levels[code], "estimate": mean, "support": support, "rarest": rarest})
        others = [row for row in values if row["value"] != level]
        score = {
            "estimate": sum(abs(row["estimate"]) for row in others) if others else None,
            "signed": others[0]["estimate"] if others and one.value.type is Type.FLAG else None,
            "support": min((row["support"] for row in others), default=None),
            "rarest": one.patients if one.value.type is Type.FLAG else at_reference,
        }
        return {"": [score | {"reference": level}], "values": [row | {"reference": level} for row in others]}

    def _of_number(self, column: Floats, reference: float, effects: Floats, known: Mask) -> _Found:
        x, patient = column[self._explained.rows], self._explained.dataset.patient
        if not known.any():
            return {}
        edges = np.unique(np.quantile(x[known], np.arange(1, BANDS) / BANDS, method="inverted_cdf"))
        band, bands = np.searchsorted(edges, x), []
        training = self._training & ~np.isnan(column)
        learned = _resting_on(column[training], self._whole.patient[training])
        for rows in (known & (band == number) for number in np.unique(band[known])):
            means = {"value": x[rows].mean(), "estimate": effects[rows].mean()}
            support = min(learned, _resting_on(x[rows], patient[rows]))
            bands.append(means | {"reference": reference, "support": support})
        shown = self._sample[known[self._sample]]
        points = (
            zip(shown, x[shown], effects[shown], lowess(x[shown], effects[shown]), strict=True) if len(shown) else ()
        )
        return {
            "bands": bands,
            "rows": [dict(zip(("row", "value", "estimate", "smooth"), p, strict=True)) for p in points],
        }


def _resting_on(x: Floats, patient: Integers) -> int:
    """If nearly all patients share a value, a mean or a slope tells of the few who do not."""
    return len(np.unique(patient[x != np.median(x)])) or len(np.unique(patient))
