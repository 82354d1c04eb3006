"""The figure by which tuning compares its trials."""

from dataclasses import replace

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Model
from ..dataset import Dataset, Floats, Integers, Texts, Times
from ..metrics import Evaluation, NotEstimable, Predicted, Sample, sample_of
from ..metrics.sample import TimeSample
from ..models.interface import Prediction
from ..models.solver import Cox, Logistic, latest_first
from ..models.solver.tuning import mean_deviances
from ..models.wrapping import logit


def censored(times: Times, horizon: Floats) -> Times:
    status = np.where(times.time > horizon, 0, times.status).astype(np.int8)
    return replace(times, time=np.minimum(times.time, horizon), status=status)


def judge(
    dataset: Dataset, model: Model, metric: str, prediction: Prediction, copies: Floats, horizon: Floats | None
) -> float:
    """In the rows that have copies. A figure that each horizon has is the mean of theirs."""
    outcome = dataset.outcomes[model.outcome]
    if isinstance(outcome, Times) and horizon is not None:
        outcome = censored(outcome, horizon)
    sample = sample_of(outcome, dataset.patient, copies * ~np.isnan(prediction.score), errors=False)
    try:
        if not len(sample):
            raise NotEstimable("there are none")
        if metric == "deviance":
            figure = _deviance(dataset, model, sample, prediction)
        else:
            horizons = outcome.horizons if isinstance(outcome, Times) else (None,)
            figures = Evaluation(sample, Predicted.of(prediction, sample, horizons)).figures()
            figure = float(np.mean([own.estimate().value for own in figures if own.metric == metric]))
        if not np.isfinite(figure):
            raise NotEstimable("the predictions are not finite")
    except NotEstimable as reason:
        repair = "lower `folds`, widen the `tune` part, or choose another `metric`"
        raise refusal(f'"{metric}" cannot be found in the rows that judge a trial ({reason})', repair) from None
    return figure


def _deviance(dataset: Dataset, model: Model, sample: Sample, prediction: Prediction) -> float:
    """Of a row, on average: binomial for a flag, and by the partial likelihood for a time to an event."""
    if not isinstance(sample, TimeSample):
        assert prediction.risks is not None
        status = sample.at(None)
        happened = np.zeros(len(sample))
        happened[sample.events] = 1
        likelihood = Logistic(happened, status.weights)
        return float(mean_deviances(likelihood, [logit(prediction.risks[0, sample.rows])])[0])
    line, strata = sample.line, _strata(dataset, model, sample.rows)
    time, events = line.time.clip(max=line.until or np.inf), line.happened_by(line.until)
    if not events.any():
        raise NotEstimable("no row had the outcome")
    order = latest_first(time, events)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
        strata = strata[order]
    weights = sample.weights[order]
    cox = Cox(time[order], events[order], weights, weights, model.options.get("ties") or "efron", strata=strata)
    return float(mean_deviances(cox, [prediction.score[sample.rows[order]]])[0])


def _strata(dataset: Dataset, model: Model, rows: Integers) -> Integers | None:
    values = [v.value for term in model.terms for v in term.variables if v.basis == "strata"]
    columns = [own.codes if isinstance(own := dataset.values[v], Texts) else dataset.numbers(v) for v in values]
    if not columns:
        return None
    return np.unique(np.nan_to_num(np.array(columns)[:, rows], nan=-1), axis=1, return_inverse=True)[1].ravel()
