"""What a reader is told: the author's labels, and cautions only where they are due."""

import numpy as np
import polars as pl
import pytest
from prespec.runtime.api import run

STUDY = """
data { patients = table("patients", id = "id", a = flag, b = flag, x = number, gappy = number, site = text,
                        y = flag, copy = flag) }
features {
  fa "Smoker" = a
  fb "Drinker" = b
  fx "Weight" = x
  fg "Albumin" = gappy
}
outcomes { ill = y }
models {
  main "Main model" = logistic(ill ~ fa + fb + fx + fg, missing = "impute")
  small = logistic(ill ~ fa + fb + fx)
  trees = xgboost(ill ~ fg, n_estimators = 2)
  perfect = score(ill ~ 2 * copy)
}
validation { sites = leave_one_out(site) }
analyses {
  change = contrast(main, order = 2)
  effect = effect_score(main)
  loss = importance(main, repeats = 1)
  weights = associations(main, small)
}
report { disclosure = "none" }
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("reading"), np.random.default_rng(1)
    columns = {name: random.random(240) < 0.5 for name in "aby"} | {"id": range(240), "site": list("pqr") * 80}
    columns |= {"x": random.random(240), "gappy": [None] * 120 + list(random.random(120)), "copy": columns["y"]}
    (folder / "s.study").write_text(STUDY)
    run(folder / "s.study", {"patients": pl.DataFrame(columns)}, out=folder / "out", jobs=1)
    return folder / "out"


@pytest.mark.parametrize(
    ("figure", "label"),
    [
        ("coefficients-main", "Smoker"),
        ("analysis-change-1-flags", "Smoker"),
        ("analysis-change-1-pairs", "Smoker &amp; Drinker"),
        ("analysis-change-1-flags-patients", "Drinker"),
        ("analysis-change-1-matrix", "Drinker"),
        ("analysis-effect-1-scores", "Smoker"),
        ("analysis-loss-1", "Weight"),
    ],
)
def test_plots_show_labels(out, figure, label):
    assert f">{label}<" in (out / "figures" / f"{figure}.svg").read_text("utf-8")


def test_the_first_screen_has_each_due_caution_once(out):
    first = (out / "report.html").read_text("utf-8").partition("</header>")[0]
    assert first.count("pools only 3 sites") == first.count("more than a fifth") == 1
    assert "Main model (<code>main</code>), Albumin (<code>fg</code>) is missing" in first


def test_a_figure_with_no_error_says_so(out):
    auc = pl.read_csv(out / "tables" / "metrics.csv").filter(model="perfect", part="train", metric="auc")
    assert auc.select("estimate", "se").row(0) == (1, None)
    assert "no standard error" in auc["note"][0]
