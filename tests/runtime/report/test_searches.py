"""Tuning, from a study to its tables and page."""

import polars as pl
from planned import invented
from prespec.runtime.models.tuning import TunedLearner

STUDY = """study "Tuned" {}
params { cut = 0 }
data { root = "."  patients = table("patients", x = number, z = number, site = text, ill = flag) }
features { high = x > cut }
outcomes { y = ill }
models { main = logistic(y ~ high + z, penalty = ridge(lambda = tune([0.01, 1])), select = [z], folds = 2) }
validation { folds = kfold(2, models = [main]) }
analyses { cuts = vary(main, cut = [0, 1]) }
"""


def run(prespec, folder, study, **changed):
    pl.DataFrame(invented(**changed)).write_csv(folder / "patients.csv")
    (folder / "tuned.study").write_text(study)
    done = prespec("run", "tuned.study", "--out", "out")
    assert done.status == 0, done.err
    return (folder / "out" / "report.html").read_text("utf-8")


def test_the_choices_are_shown_and_vary_does_not_search_again(prespec, tmp_path, monkeypatch):
    searches, search = [], TunedLearner._search
    monkeypatch.setattr(TunedLearner, "_search", lambda *given: searches.append(1) or search(*given))
    page = run(prespec, tmp_path, STUDY)
    assert len(searches) == 3  # the final fit's, and each fold's
    assert "The options chosen for the final fit" in page and "reuses the options that were tuned" in page
    trials = pl.read_csv(tmp_path / "out" / "tables" / "tuning.csv")
    assert len(trials) == 8 and trials.filter("chosen")["score"][0] == trials["score"].min()


def test_a_small_group_s_search_is_not_released(prespec, tmp_path):
    site = ["Tinyville"] * 6 + ["Large"] * 394
    ill = [True, False] * 3 + list(invented()["ill"][6:])
    study = STUDY.replace("folds = 2", "folds = 2, by = site").split("validation")[0]
    page = run(prespec, tmp_path, study, site=site, ill=[bool(one) for one in ill])
    table = tmp_path / "out" / "tables" / "tuning.csv"
    assert "Tinyville" not in page + table.read_text()
    hidden = pl.read_csv(table).filter("hidden")
    assert len(hidden) and not hidden["score"].count() and not hidden["value"].count()


def test_an_oversampled_split_does_not_outrank_the_bootstrap(prespec, tmp_path):
    study = STUDY.split("models")[0] + (
        "models { main = logistic(y ~ high) }\n"
        "validation { copies = holdout(oversample_first = 900)  again = bootstrap(10) }\n"
        'allow overlap(copies) because "To measure it."'
    )
    assert "Oversampled split: copies" in run(prespec, tmp_path, study)
    assert "Corrected: again" in prespec("run", "tuned.study", "--out", "second").out
