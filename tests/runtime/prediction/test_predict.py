import stat
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from commands import prespec  # noqa: F401
from prespec.compiler import StudyError, compile_text
from prespec.runtime import predict, run
from prespec.runtime.prediction.listing import check_place
from prespec.runtime.synthetic import generate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STUDY = """
data {{
  patients = table("patients", id = "id", birth = date, death = date, entry = date, left = date, x = number,
                   gappy = number, team = text, away = flag)
  dx = events("dx", id = "id", time = "date", code = "code")
  events_ = events("ills", id = "id", time = "date")
}}
cohort {{ index = {index}  follow_up = earliest(left, 2030-01-01)  {rules} }}
features {{ z "Marker" = x  codes "Diagnoses" = count(dx[index - 400d < time <= index], by = code)
            visits = count(dx[time <= index])  {features} }}
outcomes {{ ill = occurs(events_, within = 1y)  onset = time_to(events_, at = [1y, 6mo], competing = death) }}
models {{ {models} }}
validation {{ held = external(away) }}
{more}
"""
KINDS = """
  plain = logistic(ill ~ rcs(z, 3) + team + codes)
  hazards = cox(onset ~ z + visits + strata(team))
  shrunk = logistic(ill ~ z + codes, penalty = lasso(lambda = 0.01))
  rule = score(ill ~ 0.5 * z - 1, link = "logit")
  updated = recalibrate(rule)
  boosted = xgboost(ill ~ z + gappy + team + codes, n_estimators = 5, max_depth = 2)
  forest = random_forest(ill ~ z + codes, n_estimators = 3)
  odd = isolation_forest(ill ~ z + visits, n_estimators = 3)
  bayes = naive_bayes(ill ~ seen)
  reduced = logistic(ill ~ z + codes, reduce = pca(2))
  tuned = logistic(ill ~ z + visits, penalty = ridge(lambda = tune(0.01, 1)), trials = 2, folds = 2)
  calibrated = logistic(ill ~ z + visits, calibrate = "isotonic", folds = 2)
  grouped = logistic(ill ~ z, by = team)
  imputed = logistic(ill ~ z + gappy, missing = mice(m = 2))
  whole = logistic(ill ~ z + gappy, missing = "complete", train_on = visits > 0)
"""
START, COUNT = date(2015, 1, 1), 400


def tables():
    random = np.random.default_rng(3)

    def days(low, high, count=COUNT):
        return pl.Series([START + timedelta(int(day)) for day in random.integers(low, high, count)])

    x, who = random.normal(size=COUNT), random.integers(0, COUNT, 2000)
    columns = {"id": range(COUNT), "birth": days(-20000, -9000), "death": days(800, 4000), "entry": days(500, 700)}
    columns |= {"left": days(1200, 3000), "x": x, "team": random.choice(["north", "=south"], COUNT)}
    patients = pl.DataFrame(columns).with_columns(
        gappy=pl.when(pl.col("id") % 7 > 0).then(pl.Series(x + random.normal(size=COUNT))), away=pl.col("id") % 3 == 0
    )
    dx = pl.DataFrame({"id": who, "date": days(0, 1200, len(who)), "code": random.choice(list("ABCD"), len(who))})
    ills = pl.DataFrame({"id": range(COUNT), "date": days(700, 1000)}).filter(x + random.normal(size=COUNT) > 0.3)
    return {"patients": patients, "dx": dx, "ills": ills}


def new(**changes):
    """With neither the outcome's table nor follow-up's column."""
    return {"patients": tables()["patients"].drop("left", "away").with_columns(**changes), "dx": tables()["dx"]}


def ran(out, models, index="entry", rules="", features="", more=""):
    text = STUDY.format(models=models, index=index, rules=rules, features=features, more=more)
    return run(compile_text(text), tables(), out=out, jobs=1)


def scored(*arguments, **options):
    frame = predict(*arguments, **options)
    return pl.from_pandas(frame), "\n".join(frame.attrs["warnings"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("predict") / "run"
    ran(out, KINDS, features="seen = any(dx[time <= index], by = code)")
    return out


@pytest.fixture(scope="module")
def repeated(folder):
    models = f"""
      recurrent = lstm(ill ~ z + visits, steps = 3, hidden = [2], epochs = 1)
      network = mlp(ill ~ z + visits, hidden = [2], epochs = 1)
      borrowed = fitted("{folder.as_posix()}/private/models/plain", ill)
    """
    ran(folder.with_name("repeated"), models, index="every(8w, from = 2016-01-03, to = 2016-12-31)")
    return folder.with_name("repeated")


def assert_as_stored(folder, found, when=None):
    stored = pl.read_parquet(folder / "private" / "predictions.parquet").filter(part="test")
    stored = stored.filter(index=when) if when else stored
    keys = ["id", "index", "model", "horizon"]
    found = found.with_columns(pl.col("index").cast(pl.Date), pl.col("horizon").cast(pl.Float64))
    both = stored.with_columns(pl.col("model").cast(pl.String)).join(found, keys, "left", nulls_equal=True)
    assert set(both["model"]) == {model.name for model in (folder / "private" / "models").iterdir()}
    for (model,), own in both.group_by("model"):
        for figure in ("score", "risk"):
            np.testing.assert_allclose(own[f"{figure}_right"], own[figure], rtol=1e-5, atol=1e-7, err_msg=model)


def test_every_kind_gives_its_stored_predictions(folder, repeated):
    for saved in (folder, repeated):
        held = tables()["patients"].filter("away").drop("left", "away")
        found, warned = scored(saved, new() | {"patients": held})
        assert_as_stored(saved, found)
        assert "Drift" not in warned


def test_a_date_on_the_grid_gives_that_dates_predictions_from_the_past_alone(repeated):
    when, data = date(2016, 1, 3) + timedelta(weeks=32), new()
    found, _ = scored(repeated, data | {"dx": data["dx"].filter(pl.col("date") <= when)}, at=when)
    assert len(found) == 3 * COUNT
    assert_as_stored(repeated, found, when)


def test_a_date_off_the_grid_scores_those_born_and_alive(repeated):
    when, data = date(2018, 2, 1), new(birth=pl.when(id=5).then(date(2019, 1, 1)).otherwise("birth"))
    found, _ = scored(repeated, data, at="2018-02-01", model="recurrent")
    alive = data["patients"].filter(pl.col("death") > when, pl.col("id") != 5)
    assert found["id"].to_list() == alive["id"].cast(pl.String).to_list()
    assert found["risk"].null_count() == 0


def test_the_list_has_each_teams_highest_and_their_drivers(folder):
    everyone, _ = scored(folder, new(), model="shrunk", at="2017-01-01")
    listed, _ = scored(folder, new(), model="shrunk", at="2017-01-01", top=4, by="team")
    known = everyone.join(new()["patients"].select(pl.col("id").cast(pl.String), "team", "x"), "id")
    expected = known.sort("team", "risk", descending=[False, True]).group_by("team", maintain_order=True).head(4)
    assert listed["id"].to_list() == expected["id"].to_list()
    assert listed["rank"].to_list() == [1, 2, 3, 4] * 2
    assert listed["driver_1"].to_list() == [f"Marker: {x:.5g} (raises the score)" for x in expected["x"]]


@pytest.mark.parametrize("model", [line.split()[0] for line in KINDS.strip().splitlines()])
def test_every_kind_makes_a_list(folder, model):
    listed = predict(folder, new(), model=model, top=2)
    assert set(listed["rank"]) == {1, 2}
    assert ("driver_1" in listed) != ("No drivers" in " ".join(listed.attrs["facts"]))


def test_rows_that_cannot_be_scored_stay_and_are_counted(folder):
    x, team = pl.when(pl.col("id") >= 22).then("x"), pl.when(id=30).then(pl.lit("secret")).otherwise("team")
    found, warned = scored(folder, new(x=x, team=team), model="plain")
    usual, _ = scored(folder, new(), model="plain")
    assert found.filter(pl.col("risk").is_null())["id"].to_list() == [*map(str, range(22)), "30"]
    assert found["note"][0] == "`z` is missing"
    np.testing.assert_allclose(found["risk"][31:], usual["risk"][31:])
    assert "since `z` is missing: 20." in warned
    assert "never saw: 7 or fewer." in warned
    assert "secret" not in warned


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"x": pl.col("x") + 0.8}, "`z` is higher"),
        ({"x": pl.when(id=1).then(999).otherwise("x")}, "`z` is outside its range in training (patients: 7 or fewer)"),
        ({"gappy": pl.when(pl.col("id") > 200).then("gappy")}, "`gappy` is missing more often"),
        ({"team": pl.when(pl.col("id") < 60).then(pl.lit("east")).otherwise("team")}, "`team` has levels that"),
        ({"team": pl.lit("north")}, "`team` has its levels in other proportions"),
    ],
)
def test_drift_is_warned_of(folder, change, warning):
    assert warning in scored(folder, new(**change), model="boosted")[1]


def test_other_codes_are_drift(folder):
    data = new() | {"dx": tables()["dx"].with_columns(code=pl.col("code") + "1")}
    assert "`codes` has fewer of its known members" in scored(folder, data, model="boosted")[1]


def test_the_future_is_not_used_or_is_warned_of(tmp_path):
    ran(
        tmp_path / "run",
        "m = logistic(ill ~ before + ever)",
        rules='exclude "Ill at once": any(events_[index < time <= index + 30d])',
        features="before = count(dx[time <= entry])  ever = count(dx)",
        more='allow future_selection() because "a test"\nallow lookahead(ever) because "a test"',
    )
    found, warned = scored(tmp_path / "run", new(), at="2016-08-01")
    assert len(found) == len(new()["patients"].filter(pl.col("entry") <= date(2016, 8, 1)))
    assert '"Ill at once" depends on the future' in warned
    assert "`ever` is under a lookahead waiver" in warned


@pytest.mark.parametrize(
    ("options", "message"),
    [({"model": "plane"}, "no model `plane`"), ({"by": "codes"}, "no `codes`"), ({"at": "1/2/2020"}, "not a date")],
)
def test_refusals(folder, options, message):
    with pytest.raises(StudyError, match=message):
        predict(folder, new(), **options)


def test_the_command_writes_patients_only_to_a_private_file(folder, prespec, tmp_path):  # noqa: F811
    (tmp_path / "new").mkdir()
    for name, table in new().items():
        table.write_csv(tmp_path / "new" / f"{name}.csv")
    for name in ("list.csv", "list.csv", "list.parquet"):
        done = prespec("predict", folder, "--data", "new", "--out", name, "--top", 2, "--by", "team")
        assert done.status == 0
        assert "south" not in done.out + done.err
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    assert pl.read_csv("list.csv")["team"].to_list() == ["'=south", "'=south", "north", "north"]
    assert pl.read_parquet("list.parquet")["team"][0] == "=south"
    for out in ("new/dx.csv", folder / "tables" / "list.csv", "list.txt", "nowhere/list.csv"):
        assert prespec("predict", folder, "--data", "new", "--out", out).status == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["list.csv", "list.parquet", "new"]


def test_an_index_at_each_event_and_a_family_of_many_members(tmp_path):
    data = tables()
    data["dx"] = data["dx"].with_columns(code=pl.format("C{}", pl.int_range(pl.len()) % 1100))
    models = "m = logistic(ill ~ z + codes, penalty = ridge(lambda = 0.1))"
    models += "  r = lstm(ill ~ z + visits, steps = 3, hidden = [2], epochs = 1)"
    run(
        compile_text(STUDY.format(models=models, index="each(dx$time)", rules="", features="", more="")),
        data,
        out=tmp_path,
    )
    data["patients"] = data["patients"].with_columns(x=pl.when(pl.col("id") != 1).then("x"))
    assert_as_stored(tmp_path, scored(tmp_path, data)[0])
    when = data["dx"].filter(pl.col("id") % 3 == 0, pl.col("date").dt.year() == 2016)["date"].mode().min()
    assert_as_stored(tmp_path, scored(tmp_path, data, at=when)[0], when)
    assert predict(tmp_path, data, at=when, top=3)["driver_2"].str.startswith("Diagnoses (C").all()


def test_models_of_a_trial_run_come_with_a_warning(tmp_path):
    text = STUDY.format(models="plain = logistic(ill ~ z)", index="entry", rules="", features="", more="")
    for sample in (300, None):
        run(compile_text(text), tables(), out=tmp_path / str(sample), jobs=1, sample=sample)
        assert ("trial run" in scored(tmp_path / str(sample), new())[1]) is bool(sample)


def test_a_list_stays_out_of_what_another_run_releases(tmp_path):
    ran(other := tmp_path / "other", "plain = logistic(ill ~ z)")
    check_place(other / "private" / "list.csv", tmp_path / "own")
    with pytest.raises(StudyError, match="may be released"):
        check_place(other / "tables" / "list.csv", tmp_path / "own")


def test_models_of_invented_patients_come_with_a_warning(tmp_path):
    text = 'use "synthetic"  data { root = synthetic(patients = 300) }  cohort { index = 2015-01-01 }'
    run(compile_text(text + 'models { m = logistic(gender == "F" ~ age(birth)) }'), out=tmp_path / "run", jobs=1)
    real = {"patients": generate(50, 2)["patients"]}
    assert "invented patients" in scored(tmp_path / "run", real)[1]
