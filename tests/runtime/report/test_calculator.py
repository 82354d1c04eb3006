"""The calculators of a real run, in a real browser."""

import numpy as np
import polars as pl
import pytest
from chromium import browser as browser
from chromium import opened
from prespec.runtime.api import run

MARKUP = '</script><b id="bold">"A" & B'
OPENING = """
study "Calculators" {}
data {
  patients = table("patients", id = "id", years = number, sex = text, town = text, bmi = number, smokes = flag,
                   grade = number, spell = number, died = flag, moved = flag, held = flag, began = date,
                   waited = number)
  dx = events("dx", id = "id", time = "date", code = "code")
}
cohort { index = began }
features {
  age "Age <years>" = years
  gender "Sex" = sex
  place "Town" = town
  mass "BMI" = bmi
  smoker "Smoker" = smokes
  stage "Stage" = grade
  wait "Wait" = waited * 1d
  old "Old" = age >= 65
  seen "Seen" = count(dx[time < index], by = code)
}
outcomes {
  dead = Surv(spell, died, at = [4, 2])
  first = Surv(spell, died, at = [2, 4], competing = moved)
}
validation { later = split(if_else(held, "test", "train")) }
"""
MODELS = {
    "terms": "logistic(died ~ rcs(age, 4) * gender + log(mass) + factor(stage) + old:smoker + offset(age / 100)"
    ' + factor(place, min_count = 20), missing = "indicator")',
    "functions": "logistic(died ~ I(age^2) + cut(age, [50, 70]) + I(sqrt(pmax(age, 55)) - abs(pmin(stage, 2) - 3))"
    ' + I(gender == "F" & !smoker) + I(if_else(place in ["North", "South"] | stage != 2, exp(-stage), floor(age / 7)))'
    " + I(coalesce(mass, 20) * sin(age) * cos(stage)))",
    "itself": 'logistic(died ~ scale(round(mass)) + I(wait / 1w), missing = "indicator")',
    "strata": 'cox(dead ~ scale(age) + mass + smoker + strata(gender), missing = "impute")',
    "competing": "cox(first ~ age + smoker + strata(gender))",
    "family": "logistic(died ~ age + log(seen + 1) * gender, penalty = ridge(lambda = 0.01))",
    "grouped": 'cox(dead ~ age + smoker, by = gender, calibrate = "logistic", folds = 2)',
    "isotonic": 'logistic(died ~ age + smoker, calibrate = "isotonic", folds = 2)',
    "imputed": "cox(dead ~ age + mass, missing = mice(2))",
}
LABELS = {"Age <years>": "years", "Sex": "sex", "Town": "town", "BMI": "bmi", "Smoker": "smokes", "Stage": "grade"}
LABELS |= {"Seen: A": "A", "Seen: B": "B", "Wait (days)": "waited", "round(mass)": "rounded"}


def patients(size=400):
    random = np.random.default_rng(1)
    years, ends = random.uniform(30, 90, size), random.choice(3, size, p=[0.3, 0.5, 0.2])
    towns = random.choice(["North", "South", MARKUP], size).astype(object)
    towns[20:80] = [f"Hamlet {n}" for n in range(60)]
    columns = {
        "id": [f"p{n}" for n in range(size)],
        "years": years,
        "sex": random.choice(["F", "M"], size),
        "town": [*towns[20:28], *towns[8:]],
        "bmi": np.where(np.arange(size) % 4 == 1, np.nan, random.normal(27, 4, size)),
        "smokes": random.random(size) < 0.4,
        "grade": random.integers(1, 4, size),
        "spell": np.ceil(random.exponential(3000 / years)) / 10,
        "died": ends == 1,
        "moved": ends == 2,
        "held": np.arange(size) % 5 == 0,
        "waited": random.integers(0, 99, size),
        "began": ["2020-01-01"] * size,
    }
    columns |= {code: random.poisson(1, size) for code in "AB"} | {"rounded": columns["bmi"].round()}
    return pl.DataFrame(columns).fill_nan(None)


def ran(folder, models, disclosure):
    table = patients()
    events = [(row["id"], "2019-01-01", code) for row in table.to_dicts() for code in "AB" for _ in range(row[code])]
    table.write_csv(folder / "patients.csv")
    pl.DataFrame(events, ["id", "date", "code"], orient="row").write_csv(folder / "dx.csv")
    lines = "\n".join(f"{name} = {model}" for name, model in models.items())
    (folder / "s.study").write_text(f'{OPENING}models {{\n{lines}\n}}\nreport {{ disclosure = "{disclosure}" }}')
    run(folder / "s.study", folder, out=folder / "out", jobs=1)
    return folder / "out"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return ran(tmp_path_factory.mktemp("calculators"), MODELS, "none")


@pytest.fixture(scope="module")
def page(browser, out):
    page, faults = opened(browser, out)
    yield page
    assert faults == []


def calculator(page, model):
    return page.locator(".calculator").nth(list(MODELS).index(model))


def enter(box, row):
    """Returns the risks shown, by title."""
    for place, text in enumerate(box.locator("label > span").all_text_contents()):
        control, value = box.locator("input, select").nth(place), row[LABELS[text]]
        if isinstance(value, bool):
            control.select_option(label="Yes" if value else "No")
        elif isinstance(value, str):
            control.select_option(
                label=value if value in control.locator("option").all_text_contents() else "Any other"
            )
        else:
            control.fill("" if value is None else repr(value))
    risks = box.locator("data").evaluate_all("(all) => all.map((risk) => risk.value)")
    return dict(zip(box.locator(".tiles span").all_text_contents(), map(float, risks), strict=True))


@pytest.mark.parametrize("model", MODELS)
def test_it_gives_the_stored_predictions_of_held_out_rows(page, out, model):
    stored = pl.read_parquet(out / "private" / "predictions.parquet").filter(model=model, part="test")
    # p5 has no BMI, and p0 and p5 live in pooled towns.
    for patient in ("p0", "p10", "p15" if model == "imputed" else "p5"):
        rows = stored.filter(id=patient).select("horizon", "risk").rows()
        expected = {"Risk" if time is None else f"Risk at time {time:g}": risk for time, risk in rows}
        shown = enter(calculator(page, model), patients().filter(id=patient).to_dicts()[0])
        assert expected and shown == pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize(
    ("model", "change", "remark"),
    [
        ("terms", {"bmi": 0}, "make log(mass) infinite"),
        ("terms", {"grade": 9}, "not fitted to this value of stage"),
        ("imputed", {"bmi": None}, "needs a value for mass"),
    ],
)
def test_it_says_why_it_has_no_risk(page, model, change, remark):
    box = calculator(page, model)
    assert np.isnan(list(enter(box, patients().row(0, named=True) | change).values())).all()
    assert remark in box.locator(".remark").inner_text()


def test_text_stays_text_and_pooled_levels_are_not_named(page, out):
    assert MARKUP in calculator(page, "terms").locator("option").all_text_contents()
    assert page.locator("#bold").count() == 0
    assert "Hamlet" not in calculator(page, "terms").get_attribute("data-calculator")


def test_the_page_reads_without_scripts(browser, out):
    page = browser.new_context(java_script_enabled=False).new_page()
    page.goto((out / "report.html").as_uri())
    page.locator("#full-model summary").first.click()
    assert "The equation above gives the same risks" in calculator(page, "terms").inner_text()
    assert not calculator(page, "terms").locator(".live").is_visible()


def test_a_model_with_a_hidden_part_has_its_calculator_in_the_private_report_only(tmp_path):
    models = {"rare": MODELS["competing"], "ranking": "cox(Surv(spell, died) ~ age)", "open": "logistic(died ~ age)"}
    out = ran(tmp_path, models | {"imputed": MODELS["imputed"]}, "opensafely")
    public, private = ((folder / "report.html").read_text("utf-8") for folder in (out, out / "private"))
    assert (public.count("data-calculator="), private.count("data-calculator=")) == (1, 3)
    assert "Calculator for <code>open</code>" in public and "calculator is in the private report only" in public
    assert "no calculator, because its outcome has no horizon" in public
    assert not list(out.rglob("calculators*"))
