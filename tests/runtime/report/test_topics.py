import numpy as np
import polars as pl
import pytest
from made_results import MadeFit, made_results, released_text, sizes, write


def table(name, folder, *columns, **settings):
    return write(made_results(*columns, **settings), folder).tables[name]


def test_a_small_step_of_attrition_is_not_printed(tmp_path):
    assert table("attrition", tmp_path, steps=[523, 406, 400])["patients"].to_list() == [525, 405, 400]
    flow = (tmp_path / "figures/flow.svg").read_text()
    assert ">120 patients<" in flow and ">fewer than 10 patients<" in flow
    assert ">6 patients<" in (tmp_path / "private/figures/flow.svg").read_text()


@pytest.mark.parametrize(
    ("steps", "expected"),
    [([523, 406, 400], [523, None, 400]), ([523, 520, 520, 400], [None, 520, 520, 400]), ([411, 400], [411, 400])],
)
def test_exact_attrition_has_no_small_difference(tmp_path, steps, expected):
    assert table("attrition", tmp_path, steps=steps, disclosure="cms")["patients"].to_list() == expected


def test_table_one_agrees_with_numpy(tmp_path):
    age = np.random.default_rng(1).normal(50, 10, 203)
    age[:9] = np.nan
    rows = table("table_one", tmp_path, {"age": age.tolist()}, disclosure="none").filter(feature="age")
    expected = [194, np.nanmean(age), np.nanstd(age, ddof=1), *np.nanquantile(age, [0.5, 0.25, 0.75])]
    assert rows["count", "mean", "sd", "median", "q1", "q3"].row(0) == pytest.approx(expected, rel=1e-12)
    assert rows["level", "count", "percent"].row(1) == ("(missing)", 9, pytest.approx(900 / 203))


def test_rare_levels_are_pooled_and_percentages_come_from_rounded_counts(tmp_path):
    ward = ["A-RARE"] * 5 + ["common"] * 88 + ["z-RARE"] * 4 + [None] * 2
    rows = table("table_one", tmp_path, {"ward": ward}).filter(feature="ward")["level", "count", "percent"].rows()
    assert rows == [("common", 90, 90), ("(other levels)", 10, 10), ("(missing)", None, None)]
    assert "-RARE" not in released_text(tmp_path)
    assert "A-RARE" in (tmp_path / "private/report.html").read_text()


def test_a_level_is_rare_by_its_patients_and_not_its_rows(tmp_path):
    ward = [f"RARE{n % 10}" for n in range(100)] + ["common"] * 50
    rows = table("table_one", tmp_path, {"ward": ward}, patient=[0] * 100 + list(range(1, 51))).filter(feature="ward")
    assert rows["level", "count"].rows() == [("common", 50), ("(other levels)", None), ("(missing)", 0)]


def test_summaries_that_rest_on_few_patients_are_hidden(tmp_path):
    columns = {"visits": [0] * 97 + [1, 1, 40], "seldom": [*range(20), *[np.nan] * 80]}
    rows = table("table_one", tmp_path, columns).filter(pl.col("level").is_null(), pl.col("type") == "number")
    assert rows["mean", "median", "q3"].rows() == [(None, 0, 0), (9.5, 9.5, None)]


@pytest.mark.parametrize(("policy", "expected"), [("opensafely", [105, 60, 40, None]), ("cms", [103, 60, None, None])])
def test_a_rare_group_is_neither_named_nor_counted(tmp_path, policy, expected):
    site = ["A-RARE"] * 3 + ["north"] * 60 + ["south"] * 40
    rows = table("table_one", tmp_path, {"site": site, "age": list(range(103))}, by="site", disclosure=policy)
    assert rows.filter(type="size")["count"].to_list() == expected
    assert rows.filter(group="(rare group 1)")["count", "mean"].null_count().row(0) == (len(rows) // 4,) * 2
    assert "A-RARE" not in released_text(tmp_path)


def test_table_one_compares_development_with_held_out_rows(tmp_path):
    late = np.arange(400) >= 300
    rows = table("table_one", tmp_path, metrics=sizes(400, 200), parts={"check": {"train": ~late, "test": late}})
    means = rows.filter(pl.col("mean").is_not_null())["group", "count", "median"].rows()
    assert means == [("Overall", 400, 200), ("Development", 300, 149.5), ("Held out: check", 100, 349.5)]


def test_a_rare_weight_takes_its_name_the_intercept_and_the_equation_with_it(tmp_path):
    terms = {"(Intercept)": 400, "ward[A-RARE]": 2, "ward[big]": 90, "ward[z-RARE]": 1, "age": 400}
    weights = [{"term": t, "estimate": 1.0, "note": f"about {t}", "patients": n} for t, n in terms.items()]
    fit = MadeFit(weights, [{"term": "ward", "item": "reference: REFERENCE", "patients": 300}])
    rows = table("coefficients", tmp_path, metrics=sizes(400, 200), fit=fit)["term", "estimate"].rows()
    assert rows == [("(Intercept)", None), ("ward[big]", 1), ("age", 1), ("ward[(rare level)]", None)]
    assert "about (Intercept)" not in released_text(tmp_path)
    assert "-RARE" not in released_text(tmp_path) and "REFERENCE" not in released_text(tmp_path)
    assert "REFERENCE" in (tmp_path / "private/report.html").read_text()


def test_metrics_are_rounded_hidden_or_exact_as_each_needs(tmp_path):
    metrics = [
        *sizes(403, 97),
        {"metric": "auc", "estimate": 0.71234567},
        {"metric": "sensitivity", "threshold": 0.1, "estimate": 94 / 97, "support": 3},
        {"metric": "sensitivity", "threshold": 0.3, "estimate": 61 / 97, "support": 36},
        *sizes(52, 48, part="test"),
        {"metric": "auc", "estimate": 0.9, "part": "test"},
    ]
    written = write(made_results(metrics=metrics), tmp_path)
    assert written.tables["metrics"]["estimate"].to_list() == [405, 95, 0.71234567, None, 0.65, 50, None, None]
    assert written.private_tables["metrics"]["estimate"].to_list() == [row["estimate"] for row in metrics]


def test_calibration_bins_with_few_events_are_merged(tmp_path):
    bins = [(0.02, 2), (0.08, 8), (0.3, 30), (0.6, 60), (0.98, 97)]
    curves = [{"curve": "calibration", "x": x, "y": e / 100, "patients": 100, "events": e} for x, e in bins]
    rows = table("curves", tmp_path, metrics=sizes(500, 197), curves=curves)
    assert rows["patients", "events", "y"].rows() == [(200, 10, 0.04), (100, 30, 0.3), (200, 155, 0.78)]
    assert rows["x"].to_list() == pytest.approx([0.05, 0.3, 0.79])


def test_a_cut_off_from_the_data_is_rounded_or_hidden(tmp_path):
    found = [(0.8, 0.2345678, 30), (0.99, 0.9876543, 2)]
    metrics = [{"metric": "npv", "estimate": 0.5, "specificity": s, "threshold": t, "support": n} for s, t, n in found]
    assert table("metrics", tmp_path, metrics=metrics)["threshold"].to_list() == [0.235, None]


def test_treating_all_follows_the_released_risk_and_not_the_exact_one(tmp_path):
    whole = {"patients": 403, "events": 97}
    curves = [{"curve": name, "x": 0, "y": 97 / 403} | whole for name in ("roc", "decision", "treat_all")]
    curves.append({"curve": "treat_all", "x": 0.2, "y": (97 / 403 - 0.2) / 0.8} | whole)
    rows = table("curves", tmp_path, metrics=sizes(403, 97), curves=curves)
    assert rows.filter(curve="treat_all")["y"].to_list() == pytest.approx([0.24, 0.05])


@pytest.mark.parametrize("policy", ["opensafely", "cms"])
def test_a_small_part_has_no_notes_and_no_curves(tmp_path, policy):
    note = {"metric": "auc", "part": "test", "note": "every row had the outcome"}
    metrics = [*sizes(399, 185), *sizes(1, 1, part="test"), note]
    curves = [{"curve": "decision", "part": "test", "x": 0, "y": 1, "patients": 0, "events": 0}]
    written = write(made_results(metrics=metrics, curves=curves, disclosure=policy), tmp_path)
    assert note["note"] not in released_text(tmp_path)
    assert note["note"] in written.private_tables["metrics"]["note"]
    assert (len(written.tables["curves"]), len(written.private_tables["curves"])) == (0, 1)


@pytest.mark.parametrize("policy", ["opensafely", "cms"])
@pytest.mark.parametrize(("held_out", "known"), [(1, 1), (100, 2)])
def test_a_hidden_mean_does_not_follow_by_subtraction(tmp_path, policy, held_out, known):
    late = np.arange(400) >= 400 - held_out
    age = [*range(400 - held_out + known), *[np.nan] * (held_out - known)]
    parts = {"check": {"train": ~late, "test": late}}
    rows = table("table_one", tmp_path, {"age": age}, metrics=sizes(400, 200), parts=parts, disclosure=policy)
    assert rows.filter(pl.col("mean").is_not_null() | pl.col("median").is_not_null())["group"].to_list() == ["Overall"]


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        ((399, 185), (1, 1), [None] * 4),
        ((300, 150), (100, 3), [300, None, 100, None]),
        ((297, 150), (100, 50), [None] * 4),
        ((300, 150), (100, 50), [300, 150, 100, 50]),
    ],
)
def test_exact_sizes_of_parts_leave_no_small_count_over(tmp_path, train, test, expected):
    curves = [{"curve": "calibration", "x": 0.5, "y": 0.5, "patients": train[0], "events": train[1]}]
    results = made_results(metrics=[*sizes(*train), *sizes(*test, part="test")], curves=curves, disclosure="cms")
    tables = write(results, tmp_path).tables
    assert tables["metrics"]["estimate"].to_list() == expected
    assert tables["curves"]["events", "y"].rows() == [(expected[1], 0.5)]


def test_the_mean_of_a_number_with_two_values_does_not_give_its_count(tmp_path):
    def summary(ones, policy):
        rows = table("table_one", tmp_path, {"dose": [1] * ones + [0] * (83 - ones)}, disclosure=policy)
        return rows.filter(pl.col("mean").is_not_null())["mean", "sd"].row(0)

    assert summary(29, "opensafely") == summary(30, "opensafely") == (0.35, None)
    assert summary(29, "none")[0] * 83 == pytest.approx(29)


def test_the_intercept_of_a_fit_to_few_events_is_hidden(tmp_path):
    fit = MadeFit([{"term": term, "estimate": 1.0, "patients": 400} for term in ("(Intercept)", "age")])
    for events, expected in ((5, [None, 1]), (50, [1, 1])):
        assert table("coefficients", tmp_path, metrics=sizes(400, events), fit=fit)["estimate"].to_list() == expected
