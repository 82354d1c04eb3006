"""No learned step may see the outcomes of the rows that it is tested on."""

import numpy as np
import polars as pl
import pytest
from planned import BINARY, invented, planned, validated
from polars.testing import assert_frame_equal
from prespec.runtime.validation import validate

ROWS = 480
MANY = " + ".join(f"v{n}" for n in range(500))
DIVIDING = ["kfold(2)", "holdout(0.4, tune = 0.2)", "leave_one_out(site)"]
HOLDING = ["external(away)", "split(part)", "temporal(1971-04-01, tune = 1970-11-01)"]
LEARNED = """binary = logistic(fell_ill ~ x + z, folds = 2, missing = mice(2), calibrate = "logistic")
hazard = cox(onset ~ rcs(x, 3) + z, penalty = lasso(), folds = 2, missing = "impute")"""


def noise():
    """A patient's two rows are nearly alike and share an outcome, so a split within a patient would show too."""
    random = np.random.default_rng(1)
    columns = np.repeat(random.normal(size=(500, ROWS // 2)), 2, axis=1) + random.normal(0, 0.1, (500, ROWS))
    columns[:2][random.random((2, ROWS)) < 0.1] = np.nan
    outcomes = {"ill": random.random(ROWS // 2) < 0.5, "days": random.integers(1, 200, ROWS // 2)}
    outcomes["seen"] = random.integers(730, size=ROWS // 2)
    paired = {name: np.repeat(column, 2) for name, column in outcomes.items()}
    paired["site"] = np.repeat(["east", "west"], ROWS // 2)
    return invented(ROWS, **paired, **{f"v{n}": column for n, column in enumerate(columns)})


# Ridge keeps every predictor, so the training rows are well ranked and any leak would raise the figure.
TUNED = f'tuned = cox(onset ~ {MANY}, penalty = ridge(), folds = 2, missing = "impute")'
CALIBRATED = f"""calibrated = logistic(
    fell_ill ~ {MANY}, penalty = ridge(1), folds = 2, missing = "impute", calibrate = "logistic")"""


@pytest.mark.parametrize("plans", [DIVIDING, *([plan] for plan in HOLDING)], ids=" ".join)
def test_noise_is_not_predicted(plans):
    named = "  ".join(f"p{n} = {plan}" for n, plan in enumerate(plans))
    found = validated(named, f"{TUNED}  {CALIBRATED}", noise()).metrics
    tested = found.filter(pl.col("metric").is_in(["auc", "harrell_c"]), part="test")["estimate"]
    assert tested.to_list() == pytest.approx([0.5] * 3 * len(plans), abs=0.15)
    assert found.filter(part="train", metric="harrell_c")["estimate"].min() > 0.75


def test_the_bootstrap_which_holds_nothing_out_warns_of_a_model_that_memorises_noise():
    def warned(formula):
        found = validated("p = bootstrap(3)", formula, noise())
        return any("so overfitted" in notice.text for notice in found.notices)

    assert warned(f'wide = logistic(fell_ill ~ {MANY}, penalty = ridge(1), missing = "impute")')
    assert not warned(BINARY)


def with_gaps():
    data = invented()
    data["z"][::9] = np.nan
    return data


def changed(data, rows):
    return data | {"ill": data["ill"] ^ rows, "days": np.where(rows, data["days"][::-1], data["days"])}


@pytest.mark.parametrize("plan", HOLDING)
def test_the_outcomes_of_a_test_part_move_no_fitted_value(plan):
    plans, data, report = f"p = {plan}  within = kfold(2)", with_gaps(), "specificity = [0.8]"
    before = validated(plans, LEARNED, data, report)
    after = validated(plans, LEARNED, changed(data, before.parts["p"]["test"]), report)
    assert_frame_equal(before.predictions, after.predictions, check_exact=True)
    tested = (pl.col("plan") == "p") & (pl.col("part") == "test")
    assert_frame_equal(before.metrics.filter(~tested), after.metrics.filter(~tested), check_exact=True)
    assert before.metrics["threshold"].equals(after.metrics["threshold"])
    assert not before.metrics.equals(after.metrics)


@pytest.mark.parametrize("plan", DIVIDING)
def test_the_outcomes_of_a_fold_do_not_move_its_fit(plan):
    """Strata depend on whether a patient has the outcome, so outcomes are swapped between a patient's rows."""
    data, everyone = with_gaps(), np.ones(400, bool)
    before = validated(f"p = {plan}", LEARNED, data)
    held = before.held_out("binary").folds[0].split.test
    swapped = {"ill": np.where(held, data["ill"][np.arange(400) ^ 1], data["ill"])}
    after = validated(f"p = {plan}", LEARNED, changed(data, held) | swapped)
    for model in ("binary", "hazard"):
        first, second = (found.held_out(model).folds[0].fit.predict(everyone) for found in (before, after))
        assert np.array_equal(first.score, second.score) and np.array_equal(first.risks, second.risks, equal_nan=True)
        assert not np.array_equal(*(found.fits[model].predict(everyone).score for found in (before, after)))


def test_what_happens_after_the_test_part_starts_moves_no_fitted_value():
    data, plans = with_gaps(), "p = temporal(1971-07-01)  within = kfold(2)  again = bootstrap(2)"
    context, dataset = planned(plans, LEARNED, data)
    before = validate(context, dataset)
    for named in context.plan.outcomes:
        outcome = dataset.outcomes[named.node]
        if named.name == "onset":
            later = data["seen"] + outcome.time > 546
            outcome.status[later], outcome.time[later] = 1 - outcome.status[later], outcome.time[later] + 50
        else:
            outcome.happened[data["seen"] + 30 >= 546] = 1
    after = validate(context, dataset)
    assert_frame_equal(before.predictions, after.predictions, check_exact=True)
    kept = (pl.col("plan") != "p") | (pl.col("part") != "test")
    assert_frame_equal(before.metrics.filter(kept), after.metrics.filter(kept), check_exact=True)
