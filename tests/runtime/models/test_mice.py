from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hand_models import Cohort
from prespec.compiler.plan import Call, Named, Step, Type, Variable
from prespec.runtime.dataset import Flags, Times
from prespec.runtime.models import load
from prespec.runtime.models.incomplete import Incomplete
from prespec.runtime.models.rubin import pooled
from seeded_fits import fit

HERE = Path(__file__).parent
ROWS = pl.read_csv(HERE / "mice_rows.csv")


def mice(m):
    return Step(kind="mice", options={"m": m})


def cohort(kind):
    timed = Times(ROWS["time"].to_numpy(), ROWS["status"].to_numpy().astype(np.int8), None, (2.0,), False)
    outcome = timed if kind == "cox" else Flags(ROWS["y"].to_numpy().astype(float))
    return Cohort(outcome, **{name: ROWS[name].to_numpy() for name in "xzfg"})


def test_rubins_rules_are_those_of_r():
    each, expected = pl.read_csv(HERE / "mice_rubin.csv"), pl.read_csv(HERE / "mice_pooled.csv").drop("kind")
    found = pooled(each["estimate"].to_numpy(), each["se"].to_numpy(), 600 - 6)
    assert found == pytest.approx(expected.row(3, named=True), rel=1e-9)


@pytest.mark.parametrize("kind", ["logistic", "cox"])
def test_pooled_coefficients_agree_with_r_within_the_noise_of_imputing(kind):
    data, expected = cohort(kind), pl.read_csv(HERE / "mice_pooled.csv").filter(kind=kind)
    model = data.model(*"xzfg", missing=mice(60))
    found = fit(data, model).coefficients(model)
    assert ((found["estimate"] - expected["estimate"]).abs() / expected["se"]).max() < 0.4
    assert found["se"].to_numpy() == pytest.approx(expected["se"].to_numpy(), rel=0.15)


def test_a_row_is_filled_alike_alone_with_others_and_once_saved(tmp_path):
    data = cohort("cox")
    model = data.model(data.variable("x", "rcs", 3), *"zfg", missing=mice(3))
    fitted = fit(data, model, np.arange(600) < 400)
    together = fitted.predict(data.everyone).risks
    assert np.isfinite(together).all()
    for row in range(390, 420):
        assert fitted.predict(np.arange(600) == row).risks[0, row] == pytest.approx(together[0, row], rel=1e-12)
    fitted.save(tmp_path)
    loaded = load(tmp_path, model, replace(data.dataset, outcomes={}))
    assert loaded.predict(data.everyone).risks == pytest.approx(together, rel=1e-12)
    assert fitted.equation(model).filter(pl.col("item").str.starts_with("knot"))["value"].to_list() == pytest.approx(
        np.nanquantile(data.columns["x"][:400], [0.1, 0.5, 0.9])
    )


def test_the_pooled_equation_gives_a_complete_rows_risk():
    data = cohort("logistic")
    model = data.model("x", "z", missing=mice(3))
    fitted = fit(data, model)
    linear = fitted.coefficients(model)["estimate"].to_numpy() @ [np.ones(600), data.columns["x"], data.columns["z"]]
    known = ~np.isnan(linear)
    assert fitted.predict(data.everyone).risks[0, known] == pytest.approx(1 / (1 + np.exp(-linear[known])))


def test_fills_of_new_rows_follow_the_other_predictors():
    random = np.random.default_rng(0)
    z = random.normal(size=600)
    x = z + random.normal(size=600) / 10
    data = Cohort(Flags((random.logistic(size=600) < 2 * x) * 1.0), x=np.where(np.arange(600) < 400, x, np.nan), z=z)
    model = data.model("x", "z", missing=mice(2))
    fitted = fit(data, model, np.arange(600) < 400)
    gaps = np.arange(400, 600)
    filled = fitted.fillers[0].fill(fitted.data.table(fitted.state.coding, gaps), fitted.data.keys[gaps])
    assert np.corrcoef(filled)[0, 1] > 0.97


def test_a_derived_value_follows_the_fill_of_its_source():
    data = cohort("logistic")
    x = data.variable("x").node.value
    grown = Call(type=Type.NUMBER, function="exp", arguments=(x,))
    data.values[grown] = np.exp(data.values[x])
    model = data.model("x", Named[Variable](name="exp(x)", node=Variable(value=grown)), "z", missing=mice(2))
    fitted, rows = fit(data, model), np.arange(600)
    filled = Incomplete(model, data.dataset).filled(fitted.state.coding, (rows, fitted.fillers[0].completed()))
    assert np.isfinite(filled.values[x]).all()
    assert filled.values[grown] == pytest.approx(np.exp(filled.values[x]))
