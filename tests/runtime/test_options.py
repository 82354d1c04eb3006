"""Every optional argument and setting of the language changes a result. A new one needs a line here."""

import re
from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from prespec.compiler import StudyError, compile_text
from prespec.compiler.functions import FUNCTIONS
from prespec.compiler.functions.table import REQUIRED
from prespec.compiler.settings import SETTINGS
from prespec.runtime import run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SITE = """
data {
  patients = table("patients", id = "id", birth = "dob", death = "dod", start = date, left = date, sex = text,
                   site = text, x = number, z = number, w = number, gappy = number, f = flag, g = flag, y = flag,
                   days = number)
  labs = events("labs", id = "id", time = "date", code = "code", value = "value")
}
cohort { index = start  follow_up = left }
outcomes { timed = Surv(days, y, until = 6) }
features { past = labs[time <= index]  tests = count(past, by = code) }
"""
LABS = 'events("labs", id = "id", time = "date"'
OWN = 'table("patients", id = "id"'
STAYS = f'{LABS}, end = "ended"'
# Each call is run without its `?`, and then with each option in that place. `a -> b` compares two values.
VALUES = {
    f"{OWN}, v = text(?))$v": ['column = "sex"'],
    f'{OWN}, v = text("sex", ?))$v': ['na = "F"'],
    f"{OWN}, v = flag(?))$v": ['column = "f"', 'na = "1"'],
    f"{OWN}, v = number(?))$v": ['column = "x"', "na = 1"],
    f"{OWN}, v = duration(unit = 1d, ?))$v": ['column = "days"', "na = 1"],
    f'{OWN}, v = number("marked", ?))$v': ['format = "1,234.5" -> format = "1.234,5"'],
    f'{OWN}, v = duration("marked", unit = 1d, ?))$v': ['format = "1,234.5" -> format = "1.234,5"'],
    f'{OWN}, v = number("worded", ?))$v': ['na = ["high", "1"] -> text = "missing"'],
    **{
        call: options
        for kind in ("date", "datetime")
        for call, options in {
            f"last({LABS}, date = {kind}(?))[time <= index])$date": ['column = "ended"'],
            f'last({LABS}, v = {kind}("slashed", ?))[time <= index])$v': ['format = "%d/%m/%Y" -> format = "%m/%d/%Y"'],
            f'last({LABS}, v = {kind}("slashed", format = "%d/%m/%Y", ?))[time <= index])$v': ['na = "01/02/2000"'],
        }.items()
    },
    **{
        f"n_distinct({STAYS}, v = {column}, ?))[time <= index]$v)": ['known = "time" -> known = "end"']
        for column in ('text("code"', 'number("value"', 'flag("high"', 'date("date"', 'datetime("date"')
    },
    f'sum({STAYS}, v = duration("value", unit = 1d, ?))[time <= index]$v)': ['known = "time" -> known = "end"'],
    f"count({LABS}, ?)[time <= index])": ['undated = "static"'],
    f"{OWN}, region = text, ?)$region": ['with = join("north", by = "site") -> with = join("south", by = "site")'],
    f"last({LABS}, region = text, ?)[time <= index])$region": [
        'with = join("north", by = "site") -> with = join("south", by = "site")'
    ],
    "extend(patients, region = text, ?)$region": [
        'with = join("north", by = "site") -> with = join("south", by = "site")'
    ],
    "count(past[concepts(1, ?)])": ["descendants = true"],
    'count(past[codelist("list.csv", ?)])': ['column = "other"', 'system = "icd10"'],
    'category(last(past)$code, codelist("list.csv", column = "other", ?))': ['category = "code" -> category = "other"'],
    "if_else(f, x, ?)": ["no = z"],
    "case(f ~ x, ?)": ["default = z"],
    "round(x, ?)": ["digits = 1"],
    "age(birth, ?)": ["at = 2000-01-01"],
    "first(past, ?)$value": ['ties = "mean"'],
    "last(past, ?)$value": ['ties = "mean"'],
    "count(past, ?)": ["by = code"],
    "sum(preceding(labs, n = count(), ?)[time <= index]$n)": ["within = 30d", "reset = value > 5"],
    "charlson(past, ?)": ['system = "icd9"'],
}
OUTCOMES = {
    'time_to(labs[code == "2"], ?)': ["until = 30d", "competing = false"],
    "Surv(days, y, ?)": ["until = 3", "competing = f & !y"],
    "occurs(labs, ?)": ["within = 10d -> within = 50d", "before = index + 10d -> before = index + 50d"],
    "occurs(labs, within = 20d, ?)": ["after = 20d"],
}
TREES = "y ~ x + z + w + f, n_estimators = 3"
TUNED = "y ~ x + z + w, penalty = ridge(tune(0.001, 10))"
MODELS = {
    "logistic(y ~ x + z + w, ?)": [
        *("penalty = firth()", "reduce = pca(1)", "by = sex", "train_on = f", "sample = 100"),
        *('calibrate = "isotonic"', "select = [x, z, w]"),
    ],
    "logistic(y ~ gappy, ?)": ['missing = "impute" -> missing = "indicator"'],
    'logistic(y ~ site, train_on = site != "a", ?)': ['unseen = "average" -> unseen = "drop"'],
    "logistic(y ~ x + tests, ?)": ["min_patients = 150"],
    "logistic(y ~ x + count(past, by = code, ?))": ["min_patients = 150"],
    'logistic(y ~ x, calibrate = "logistic", ?)': ["folds = 2"],
    f"logistic({TUNED}, folds = 2, ?)": ["trials = 1 -> trials = 8"],
    f"logistic({TUNED}, folds = 2, trials = 8, ?)": ['metric = "auprc"'],
    "logistic(y ~ x, folds = 2, trials = 2, penalty = ridge(tune(0.001, 10, ?)))": ["log = true"],
    "logistic(y ~ x, folds = 2, trials = 2, penalty = ridge(tune(0.001, ?)))": ["high = 1 -> high = 10"],
    **{f"logistic(y ~ x + z, penalty = {kind}(?))": ["lambda = 0.1"] for kind in ("lasso", "ridge", "elastic_net")},
    "logistic(y ~ x + z, penalty = elastic_net(lambda = 0.05, ?))": ["alpha = 0.1"],
    "logistic(y ~ x + gappy, missing = mice(?))": ["m = 2 -> m = 3"],
    "logistic(y ~ rcs(x, ?))": ["n = 3", "knots = [-1, 0, 1]"],
    "logistic(y ~ factor(site, ?), penalty = ridge(0.1))": [
        'ref = "b"',
        'levels = ["d", "c", "b", "a"]',
        "min_count = 90",
    ],
    "logistic(occurs(labs, within = 200d, ?) ~ x)": ['incomplete = "negative"'],
    "cox(timed ~ x, ?)": ['ties = "breslow"'],
    "cox(Surv(days, y, until = 6, ?) ~ x)": ["at = 3"],
    'cox(time_to(labs[code == "2"], until = 100d, competing = false, ?) ~ x)': ["at = 50d"],
    "update(logistic(y ~ x), ?)": ["formula = . ~ . + z"],
    "xgboost(y ~ x + z, ?)": ["n_estimators = 2 -> n_estimators = 3"],
    "xgboost(y ~ gappy, n_estimators = 3, ?)": ['missing = "impute"'],
    f"xgboost({TREES}, ?)": [
        *("max_depth = 1", "learning_rate = 0.1", "min_child_weight = 9", "subsample = 0.5", "gamma = 5"),
        *("colsample_bytree = 0.3", "colsample_bylevel = 0.3", "reg_alpha = 2", "reg_lambda = 9"),
        *("max_delta_step = 0.1", "scale_pos_weight = 3", "max_bin = 4"),
    ],
    "random_forest(y ~ x + z, ?)": ["n_estimators = 2 -> n_estimators = 3"],
    f"random_forest({TREES}, ?)": [
        *("max_depth = 1", "min_samples_split = 50", "min_samples_leaf = 20", "max_features = 4"),
        *("max_samples = 0.5", "max_leaf_nodes = 3", 'criterion = "entropy"'),
    ],
    "isolation_forest(y ~ x + z, ?)": ["n_estimators = 2 -> n_estimators = 3"],
    f"isolation_forest({TREES}, ?)": ["max_samples = 20", "max_features = 0.5"],
    "naive_bayes(y ~ f + g, ?)": ['kind = "gaussian"'],
    "score(y ~ x, ?)": ['link = "logit"'],
    'score(timed ~ x, link = "cloglog", ?)': ["baseline = 0.5 -> baseline = 0.9"],
    "recalibrate(logistic(y ~ x, penalty = ridge(1)), ?)": ['method = "baseline"'],
}
PLANS = {
    "apparent(?)": ["on = f", "models = main"],
    "bootstrap(?)": ["resamples = 2 -> resamples = 3"],
    "bootstrap(2, ?)": ["by = site"],
    "kfold(?)": ["folds = 2 -> folds = 3"],
    "kfold(2, ?)": ["repeats = 2"],
    "holdout(?)": ["test = 0.5", "tune = 0.2"],
    "temporal(2020-09-01, ?)": ["tune = 2020-07-01", "per = 2mo"],
}
SMR = 'smr(time_to(death), age = age(birth), rates = rates("rates", age = "age", rate = "rate"'
ANALYSES = {
    "importance(main, ?)": ["repeats = 1", "on = f", "plan = halves"],
    "learning_curve(main, sizes = 50, ?)": ["repeats = 1 -> repeats = 2"],
    "contrast(main, ?)": ["order = 2", "threshold = 0.2"],
    "effect_score(main, ?)": ["reference = [x = 2]"],
    "shap(main, ?)": ["top = 1"],
    "shap_stability(main, ?)": ["samples = 2 -> samples = 3"],
    "shap_stability(main, samples = 2, ?)": ["fraction = 0.8"],
    "trajectory(main, over = labs, ?)": ["specificity = 0.5"],
    f'{SMR}, sex = "sex", year = "year"), sex = sex, ?)': ['method = "headcount"'],
    f'{SMR}, sex = "sex", year = "year"), method = "headcount", ?)': ["sex = sex"],
    f'{SMR}, year = "year", ?), sex = sex)': ['sex = "sex" -> sex = "swapped"'],
    f'{SMR}, sex = "sex", ?), sex = sex)': ['year = "year" -> year = "later"'],
}
NETWORK = "y ~ x + z, epochs = 1"
NETWORKS = {
    "mlp(y ~ x + z, ?)": ["epochs = 1 -> epochs = 2"],
    f"mlp({NETWORK}, ?)": [
        *("hidden = 2", 'activation = "tanh"', "dropout = 0.5", "batch_size = 64"),
        *('optimizer = "sgd"', "learning_rate = 0.1"),
    ],
    f"lstm({NETWORK}, ?)": ["steps = 1", "hidden = 2", 'activation = "relu"'],
    "logistic(y ~ x + z + w, penalty = ridge(0.1), reduce = autoencoder(epochs = 1, ?))": [
        *("hidden = 2", 'activation = "tanh"', "l1 = 1.0", 'output = "sigmoid"'),
    ],
    'logistic(y ~ x + z + w, penalty = ridge(0.1), reduce = autoencoder(epochs = 1, output = "sigmoid", ?))': [
        'loss = "cross_entropy"'
    ],
}
MAIN = """models { main = logistic(y ~ x + z + f + g)  other = logistic(y ~ x + w) }"""
# These act on a whole run, are seen only in its figures, or decide whether it is refused.
WHOLE = {
    'report { disclosure = "none"  ? }': [
        *("thresholds = 0.3", "specificity = 0.9", "top = 50", "calibration_bins = 3", "expected_r2 = 0.3"),
        *("table_one = [w]", "table_one_by = sex"),
    ],
    "report { ? }": ['disclosure = "none"'],
    "study { ? } validation { v = holdout() }": ["seed = 2"],
    'allow overlap(v) because "a test" validation { v = holdout(?) }': [
        "oversample_first = 400 -> oversample_first = 500"
    ],
    'report { disclosure = "none" } analyses { a = associations(main, other, ?) }': ["top = 1"],
    "analyses { a = shap_stability(main, samples = 2, ?) }": ["top = 2"],
    "models { m = score(y ~ gappy, ?) }": ['missing = "complete"'],
}
# Each has a test of its own, below.
APART = [("synthetic", "patients"), ("synthetic", "seed"), ("fitted", "missing")]


def cases(table):
    """Of each option: the name that takes it, its own name, and the text before and after."""
    for call, options in table.items():
        opened = re.sub(r'"[^"]*"', "", call[: call.index("?")])
        while (shorter := re.sub(r"\([^()]*\)|\{[^{}]*\}", "", opened)) != opened:
            opened = shorter
        owner = re.findall(r"(\w+) ?[({]", opened)[-1]
        for option in options:
            before, _, after = option.rpartition(" -> ")
            yield owner, after.split()[0], call.replace("?", before), call.replace("?", after)


@pytest.fixture(scope="module")
def outcome_of(tmp_path_factory):
    """Runs a study on 300 invented patients."""
    folder, random, n, k = tmp_path_factory.mktemp("options"), np.random.default_rng(0), 300, 1500
    x, z, w = random.normal(size=(3, n))

    def days(low, high, size):
        return [date(2020, 1, 1) + timedelta(int(day)) for day in random.integers(low, high, size)]

    def flags(shares, size=n):
        return (random.random(size) < shares).astype(int).astype(str)

    patients = {
        "id": np.arange(n),
        "dob": days(-30_000, -10_000, n),
        "start": days(100, 300, n),
        "x": x,
        "z": z,
        "w": w,
    }
    patients |= {"left": days(330, 600, n), "dod": [d if i % 3 == 0 else None for i, d in enumerate(days(301, 400, n))]}
    patients |= {"sex": random.choice(["F", "M"], n), "site": random.choice(list("abcd"), n, p=[0.2, 0.4, 0.2, 0.2])}
    patients |= {"f": flags(0.5), "g": flags(0.5), "v": flags(0.5), "y": flags(1 / (1 + np.exp(0.5 - x - z / 2)))}
    patients |= {"gappy": pl.Series(np.where(w > 1, np.nan, x)).fill_nan(None), "days": random.integers(1, 9, n)}
    patients |= {"marked": ["1,234"] * n, "worded": ["high", "1"] * (n // 2)}
    labs = {"id": random.integers(n, size=k), "value": random.integers(1, 9, k), "high": flags(0.5, k)}
    labs |= {"code": random.choice(["1", "2", "I500", "4280"], k, p=[0.6, 0.2, 0.1, 0.1]), "site": ["a"] * k}
    labs |= {"date": [None, *[date(2020, 1 + month, 1) for month in random.integers(12, size=k - 1)]]}
    rates = {"age": [0] * 4, "sex": list("FMFM"), "year": [2019, 2019, 2020, 2020], "rate": [0.1, 0.2, 0.3, 0.4]}
    rates |= {"swapped": list("MFMF"), "later": [2020, 2020, 2021, 2021]}
    tables = {
        "patients": patients,
        "labs": labs | {"ended": [date(2021, 1, 1)] * k, "slashed": ["01/02/2000"] * k},
        "concept_ancestor": {"ancestor_concept_id": [1, 1], "descendant_concept_id": [1, 2]},
        "rates": rates,
        "list": {"code": ["E11", "I50"], "other": ["2", "4280"]},
    } | {region: {"site": list("abcd"), "region": [region] * 4} for region in ("north", "south")}
    for name, columns in tables.items():
        pl.DataFrame(columns).write_csv(folder / f"{name}.csv")

    def outcome(body, site=SITE, **options):
        (folder / "options.study").write_text(site + body)
        return run(folder / "options.study", folder, **options)

    return outcome


def rows_of(table, column, name):
    return table[table[column] == name].drop(columns=column).to_csv(index=False)


def of_column(results, name):
    return results.dataset.filter(regex=rf"^{name}(\D|$)").to_csv(header=False)


def of_model(results, name):
    return rows_of(results.private["metrics"], "model", name)


def of_plan(results, name):
    tables = (table for table in results.private.values() if "plan" in table)
    return [rows_of(table, "plan", name) for table in tables]


def of_analysis(results, name):
    return [table.to_csv() for key, table in results.private.items() if re.match(rf"{name}(\D|$)", key)]


def unchanged(outcome_of, table, block, read, more="", site=SITE):
    """The cases whose two sides give the same. All are bound in one study."""
    pairs = [(before, after) for _, _, before, after in cases(table)]
    names = {text: f"o{number}" for number, text in enumerate(dict.fromkeys(text for pair in pairs for text in pair))}
    bindings = "\n".join(f"{name} = {text}" for text, name in names.items())
    results = outcome_of(f"{block} {{ {bindings} }} {more}", site)
    return [after for before, after in pairs if read(results, names[before]) == read(results, names[after])]


@pytest.mark.parametrize(
    ("table", "block", "read", "more"),
    [
        (VALUES, "features", of_column, ""),
        (OUTCOMES, "outcomes", of_column, ""),
        (PLANS, "validation", of_plan, MAIN),
        (ANALYSES, "analyses", of_analysis, MAIN + "validation { first = holdout()  halves = holdout(0.5) }"),
    ],
    ids=["values", "outcomes", "plans", "analyses"],
)
def test_each_option_changes_a_result(outcome_of, table, block, read, more):
    assert unchanged(outcome_of, table, block, read, more) == []


def test_each_option_of_a_model_changes_its_figures_and_an_idle_one_does_not(outcome_of):
    idle = f"random_forest({TREES}, min_samples_leaf = 2, ?)"
    found = unchanged(outcome_of, MODELS | {idle: ["max_depth = 1000"]}, "models", of_model)
    assert found == [idle.replace("?", "max_depth = 1000")]


@pytest.mark.slow
def test_each_option_of_a_network_changes_its_figures(outcome_of):
    site = SITE.replace("index = start", "index = every(1d, from = 2020-03-01, to = 2020-03-02)")
    assert unchanged(outcome_of, NETWORKS, "models", of_model, site=site) == []


@pytest.mark.slow
def test_each_option_of_a_whole_run_changes_what_it_writes(outcome_of, tmp_path):
    @cache
    def written(text):
        try:
            outcome_of(MAIN + text, out=tmp_path / "run")
        except StudyError:
            return None
        files = [path.read_bytes() for path in sorted(tmp_path.glob("run/[tf]*/*"))]  # tables and figures
        return files, (tmp_path / "run" / "report.html").read_text().count("<tr")

    assert [after for _, _, before, after in cases(WHOLE) if written(after) in (None, written(before))] == []


def test_a_saved_model_stops_at_a_missing_outcome_unless_told_to_leave_it_out(outcome_of, tmp_path):
    outcome_of(MAIN, out=tmp_path / "run")
    saved = f'models {{ m = fitted("{tmp_path}/run/private/models/other", outcome = I(if_else(f, y)), ?) }}'
    with pytest.raises(StudyError, match="missing"):
        outcome_of(saved.replace("?", ""))
    results = outcome_of(saved.replace("?", 'missing = "complete"'))
    assert 0 < results.private["metrics"].query("metric == 'n'")["estimate"].item() < 200


def test_the_synthetic_system_follows_its_size_and_seed():
    study = 'use "synthetic" data {{ root = synthetic({}) }} features {{ born = birth }}'
    roots = ("patients = 20", "patients = 30", "patients = 20, seed = 2")
    assert len({run(compile_text(study.format(root))).dataset.to_csv() for root in roots}) == 3


def test_every_option_has_a_case():
    """Functions that share one declaration of an option share its case."""
    tables = (VALUES, OUTCOMES, MODELS, PLANS, ANALYSES, NETWORKS, WHOLE)
    tried = {*APART, *((owner, option) for table in tables for owner, option, _, _ in cases(table))}
    declared = [
        (name, own) for name, entry in FUNCTIONS.items() for own in entry.parameters if own.default is not REQUIRED
    ]
    covered = {id(own) for name, own in declared if (name, own.name) in tried}
    untried = [(name, own.name) for name, own in declared if id(own) not in covered]
    untried += [("report", key) for key in SETTINGS["report"] if ("report", key) not in tried]
    assert untried == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("models { m = cox(Surv(days, y) ~ x) } report { top = 5 }", "`top` has no effect: no outcome has a horizon"),
        ("models { m = score(y ~ x) } report { expected_r2 = 0.1 }", "`expected_r2` has no effect"),
        ("report { top = 5 }", "`top` has no effect: the study has no model"),
        (
            "models { m = score(y ~ x) } report { thresholds = 0.1 }",
            "`thresholds` has no effect: no model gives a risk",
        ),
        ('models { m = logistic(y ~ x, unseen = "drop") }', "`unseen` of `m` has no effect"),
        (
            "models { m = logistic(y ~ x, penalty = lasso(), folds = 3) }"
            "validation { v = temporal(2020-09-01, tune = 2020-07-01) }",
            "`folds` of `m` has no effect",
        ),
        ("models { m = logistic(y ~ x, by = factor(site, min_count = 9)) }", "`min_count` has no effect in `m`"),
        ("features { pooled = factor(site, min_count = 9) }", "`min_count` has no effect in `pooled`"),
        ("features { common = any(past, by = code, min_patients = 9) }", "`min_patients` has no effect in `common`"),
    ],
)
def test_an_option_that_the_rest_of_the_study_leaves_idle_earns_a_warning(body, message):
    (warning,) = [warning for warning in compile_text(SITE + body).warnings if "no effect" in warning]
    assert warning.startswith(message)


def test_the_same_options_earn_no_warning_where_they_act():
    body = """
    features { pooled = factor(site, min_count = 9)  common = any(past, by = code, min_patients = 9) }
    models { m = logistic(y ~ pooled + I(common * 2), unseen = "drop", penalty = lasso(), folds = 3) }
    models { n = recalibrate(m) }
    validation { v = temporal(2020-09-01, tune = 2020-07-01)  k = kfold(models = m) }
    analyses { a = compare(m, n) }
    report { top = 5  thresholds = 0.1 }"""
    assert [warning for warning in compile_text(SITE + body).warnings if "no effect" in warning] == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("models { m = xgboost(timed ~ x, scale_pos_weight = 2) }", "is for a flag outcome"),
        (MAIN + "validation { v = kfold(models = []) }", "applies to no model"),
        (MAIN + "analyses { a = effect_score(main, reference = [x = 1, x = 2]) }", "two values"),
        ('data { r = rates("r", age = number(known = "time"), rate = "rate") }', "for the columns of events"),
    ],
)
def test_an_option_that_could_never_act_is_refused(body, message):
    with pytest.raises(StudyError, match=message):
        compile_text(SITE + body)
