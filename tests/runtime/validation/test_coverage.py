"""How often 95% intervals hold the true value, which is found by integration over the simulated population."""

import numpy as np
import pytest
from evaluated import evaluation, flags, times
from planned import invented, planned
from prespec.runtime.models import Prediction, learner
from prespec.runtime.validation.partitions import kfold
from prespec.runtime.validation.splits import split_of
from prespec.runtime.validation.subject import Subject
from scipy.special import expit, ndtr

PATIENTS, STUDIES = 400, 600
GRID = np.linspace(-6, 6, 601)
DENSITY = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()
ABOVE = (np.sign(GRID[:, None] - GRID) + 1) / 2
SLOPE, LOSS, HORIZON = 0.8, 0.3, 1.0  # the predictions are too extreme, and too high


def alike(random, each):
    """Standard normal values, correlated 0.7 within a patient."""
    return np.repeat(random.normal(size=PATIENTS), each) * 0.7**0.5 + random.normal(size=PATIENTS * each) * 0.3**0.5


def true_auc(risks):
    cases, controls = DENSITY * risks, DENSITY * (1 - risks)
    return cases @ ABOVE @ controls / (cases.sum() * controls.sum())


def flag_risks(x):
    return expit(-1 + SLOPE * x), expit(-0.8 + x)


def hazard(x):
    return 0.4 * np.exp(SLOPE * x)


def time_risks(x):
    return -np.expm1(-hazard(x) * HORIZON), -np.expm1(-0.5 * np.exp(x))


def truth(kind):
    real, predicted = (flag_risks if kind == "flag" else time_risks)(GRID)
    values = {"auc": true_auc(real), "cal_slope": SLOPE, "oe": DENSITY @ real / (DENSITY @ predicted)}
    first = np.outer(DENSITY * hazard(GRID), DENSITY) / (hazard(GRID)[:, None] + hazard(GRID) + 2 * LOSS)
    return values if kind == "flag" else values | {"harrell_c": (first * ABOVE).sum() / first.sum()}


def simulated(random, kind, each):
    x, chance, patient = alike(random, each), ndtr(alike(random, each)), np.repeat(np.arange(PATIENTS), each)
    if kind == "flag":
        real, predicted = flag_risks(x)
        return evaluation(flags(chance < real), predicted, patient=patient)
    onset, lost = -np.log(chance) / hazard(x), random.exponential(1 / LOSS, len(x))
    return evaluation(times(np.minimum(onset, lost), onset < lost, HORIZON), time_risks(x)[1], patient=patient)


def covers(evaluated, true):
    def holds(figure):
        estimate = figure.estimate()
        lower, upper = estimate.interval(estimate.error(evaluated.sample.patient))
        return lower <= true[figure.metric] <= upper

    return {figure.metric: holds(figure) for figure in evaluated.figures() if figure.metric in true}


@pytest.mark.parametrize("each", [1, 4], ids=["one row each", "four rows each"])
@pytest.mark.parametrize("kind", ["flag", "time"])
def test_intervals_cover_the_truth(kind, each):
    random, true = np.random.default_rng(each), truth(kind)
    held = [covers(simulated(random, kind, each), true) for _ in range(STUDIES)]
    coverage = {metric: np.mean([study[metric] for study in held]) for metric in true}
    assert coverage == pytest.approx(dict.fromkeys(true, 0.95), abs=0.03)


def test_the_cross_validated_auc_covers_that_of_the_folds_fits():
    random, patient = np.random.default_rng(0), np.repeat(np.arange(PATIENTS), 2)
    context, dataset = planned("cv = kfold(5)", data=invented(2 * PATIENTS), outcomes="fell_ill = ill")
    [model], [plan], [observed] = context.plan.models, context.plan.validations, dataset.outcomes.values()
    columns = {value.column.header: column for value, column in dataset.values.items()}
    everyone, held = split_of(patient >= 0), []
    for _ in range(200):
        columns["x"][:], columns["z"][:] = alike(random, 2), alike(random, 2)
        observed.happened[:] = ndtr(alike(random, 2)) < flag_risks(columns["x"])[0]
        subject = Subject(context, dataset, model, learner(context, model, dataset), everyone)
        [splits], score, aucs = kfold(context, plan, dataset, everyone), np.zeros(len(patient)), []
        for split in splits:
            own = subject.learner.fit(subject.training(split)).predict(everyone.train).score
            score[split.test] = own[split.test]
            weights = np.linalg.lstsq(np.column_stack([columns["x"], columns["z"], own * 0 + 1]), own)[0][:2]
            along, across = weights / np.linalg.norm(weights)
            aucs.append(true_auc(flag_risks(along * GRID[:, None] + across * GRID[::20])[0] @ DENSITY[::20] * 20))
        evaluated = subject.evaluate_folds(Prediction(score, None), splits[0].labels)
        held.append(covers(evaluated, {"auc": np.mean(aucs)})["auc"])
    assert np.mean(held) == pytest.approx(0.95, abs=0.035)
