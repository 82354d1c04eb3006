import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from clusters import assert_same, kill_when_stalled
from polars.testing import assert_frame_equal
from prespec.compiler import StudyError, compile_text, refusal
from prespec.runtime import models, run, validation
from prespec.runtime.analyses.kinds import analyse
from prespec.runtime.analyses.study import Study
from prespec.runtime.context import Context
from prespec.runtime.extraction import extract
from prespec.runtime.models.linear import LinearLearner
from prespec.runtime.notices import GuardedError
from prespec.runtime.sources import open_root

pytestmark = pytest.mark.spark

SAMPLES = Path(__file__).parents[2] / "fixtures" / "plan1-lock1-manifest1"
EVERY_KIND = (SAMPLES / "sample.study").read_text()
NETWORKS = r"(?m)^.*(mlp|lstm|autoencoder)\(.*$"
REFITS = """
params { least = 0 }
models {
  plain = logistic(sick ~ I(years + least * smoker) + smoker)
  timed = cox(death ~ years + smoker)
  tuned = logistic(sick ~ years + smoker, penalty = ridge(lambda = tune([0.01, 0.1, 1])), folds = 2)
}
validation {
  folds = kfold(3, repeats = 5)
  drawn = bootstrap(20, models = [timed])
  towns = leave_one_out(town, models = [plain])
}
analyses {
  curve  = learning_curve(plain, sizes = [20, 30], repeats = 2)
  steady = shap_stability(tuned, samples = 3)
  varied = vary(plain, least = [0, 1, 2, 3])
}
"""


def prepared(text, folder=SAMPLES):
    plan, root = compile_text(text, folder=folder), open_root(SAMPLES)
    plans = [plan, *(variant.plan for named in plan.analyses for variant in named.variants)]
    wanted = [value for own in plans for model in own.models for value in models.values_needed(model.node)]
    return plan, extract(Context(plan), root, [*wanted, *validation.values_needed(plan)], None).dataset


def with_models(rest):
    return EVERY_KIND[: EVERY_KIND.index("models {")] + rest


def assert_same_figures(first, second):
    for table in ("metrics", "curves", "predictions", "by_group"):
        assert_frame_equal(getattr(first, table), getattr(second, table), check_exact=True)
    assert first.notices == second.notices


def test_refits_run_on_the_executors_and_give_the_local_figures(cluster, monkeypatch):
    def worked(context):
        validated = validation.validate(context, dataset)
        return validated, analyse(Study(context, lambda _: open_root(SAMPLES), dataset, validated), plan.analyses)

    plan, dataset = prepared(with_models(REFITS))
    local, local_analyses = worked(Context(plan))
    here, told, fit = [], {}, LinearLearner.fit
    monkeypatch.setattr(LinearLearner, "fit", lambda self, training: here.append(training) or fit(self, training))
    spread, analyses = worked(Context(plan, progress=lambda step, *count: told.update({step: count}), cluster=cluster))
    assert [training.final for training in here] == [True] * 3
    assert told["Resampling timed"] == (20, 20) and told["Varying varied"] == (4, 4)
    assert_same_figures(spread, local)
    tuning = [found.fits["tuned"].details(plan.models[2])["tuning"] for found in (spread, local)]
    assert_frame_equal(*tuning, check_exact=True)
    for name, found in local_analyses.items():
        assert analyses[name].notices == found.notices
        for table in found.tables:
            assert_frame_equal(analyses[name].tables[table], found.tables[table], check_exact=True)


@pytest.mark.parametrize("networks", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_each_kind_of_fit_comes_back(cluster, networks):
    if networks:
        pytest.importorskip("jax")
    text = EVERY_KIND if networks else re.sub(NETWORKS, "", EVERY_KIND)
    plan, dataset = prepared(text + "validation { folds = kfold(2) }")
    local, spread = (validation.validate(Context(plan, cluster=own), dataset) for own in (None, cluster))
    assert_same_figures(spread, local)
    for work in spread.work.values():
        for fold in work.folds:
            rows = work.rows_of(fold)
            assert np.array_equal(fold.fit.predict(rows).score[rows], work.prediction.score[rows])


def test_a_worker_keeps_its_data_set_and_learner_and_needs_no_file_of_the_driver(cluster, tmp_path):
    def look(_):
        marks = vars(subject.learner).setdefault("mark", os.urandom(8)), id(subject.dataset)
        saved = Path(subject.written.node.options["saved"].folder)
        return os.getpid(), marks, subject.context.cluster, saved.is_relative_to(folder)

    shutil.copytree(SAMPLES / "earlier", (folder := tmp_path) / "earlier")
    plan, dataset = prepared(with_models('models { borrowed = fitted("earlier", sick) }'), folder)
    context = Context(plan, cluster=cluster)
    subject = validation.validate(context, dataset).subjects["borrowed"]
    seen = {one for _ in range(2) for one in context.spread("Looking", look, range(8))}
    processes = {process for process, *_ in seen}
    assert len(seen) == len(processes) < 8 and os.getpid() not in processes
    assert {tuple(rest) for _, _, *rest in seen} == {(None, False)}


def test_the_first_refusal_arrives_as_it_was_raised(cluster):
    def work(number):
        if number in (3, 6):
            raise GuardedError(refusal(f"task {number}", "a repair"), refusal("in plain words"))
        return number

    results = Context(None, cluster=cluster).spread("Failing", work, range(8))
    assert [next(results) for _ in range(3)] == [0, 1, 2]
    with pytest.raises(StudyError) as raised:
        next(results)
    assert raised.value.diagnostics == refusal("task 3", "a repair").diagnostics
    assert "in plain words" in str(raised.value.plain)


def test_a_bootstrap_gives_the_same_when_an_executor_is_killed(cluster, tmp_path, monkeypatch):
    def stalling(work, number):
        if number == 7 and not begun.is_symlink():  # other resamples have ended, and wait on this executor
            begun.symlink_to(str(os.getppid()))
            time.sleep(120)
        return work(number)

    def spreading(context, step, work, tasks):
        return spread(context, step, partial(stalling, work) if "Resampling" in step else work, tasks)

    plans = "validation { drawn = bootstrap(24)  folds = kfold(2) }"
    plan = compile_text(with_models("models { timed = cox(death ~ years + smoker) }" + plans), folder=SAMPLES)
    expected, begun, spread = run(plan), tmp_path / "begun", Context.spread
    monkeypatch.setattr(Context, "spread", spreading)
    with ThreadPoolExecutor(1) as aside:
        running = aside.submit(run, plan, out=tmp_path / "run", engine="spark", master=cluster.session)
        killed = kill_when_stalled(begun, running)
        assert_same(running.result(), expected)
    assert killed
