import pytest
from prespec.compiler import compile_text
from prespec.compiler.english import English, methods
from prespec.compiler.functions import FUNCTIONS
from prespec.compiler.plan import walk

DATA = """
data {
  patients = table("patients", id = "id", birth = "dob", x = number, y = number, sex = text, smoker = flag)
  labs  = events("labs", id = "id", time = "date", code = "test", value = "result", unit = text, urgent = flag)
  stays = events("stays", id = "id", time = datetime("in"), end = datetime("out"))
}
cohort { index = 2020-01-01  follow_up = 2024-01-01 }
"""


def described(expression, folder, block="features"):
    plan = compile_text(f"{DATA} {block} {{ it = {expression} }}", folder=folder)
    return English(plan).describe(getattr(plan, block)[0].node)


@pytest.mark.parametrize(
    ("window", "words"),
    [
        ("index - 1y < time <= index", "in the year up to and including the index date"),
        ("index - 6mo < time < index", "in the 6 months before the index date"),
        (
            "index - 4w <= time < index",
            "dated on or after the day 28 days before the index date and before the index date",
        ),
        ("time <= index - 1y", "dated on or before the day 1 year before the index date"),
        ("2018-07-01 < time <= index", "dated after 1 July 2018 and on or before the index date"),
        ("time == index", "dated on the index date"),
        ('code in ["b", "a"], time < index', "with code “a” or “b” dated before the index date"),
        ('icd9("E9501", "96001"), time < index', "with ICD-9 code 960.01 or E950.1 dated before the index date"),
        (
            "5 < value | urgent, time < index",
            "dated before the index date where (`urgent` is true or the value is more than 5)",
        ),
    ],
)
def test_each_bound_says_whether_it_is_included(window, words, tmp_path):
    assert described(f"count(labs[{window}])", tmp_path) == f"the number of records in `labs` {words}"


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("x >= 18", "whether `x` is at least 18"),
        ("18 < x <= 65", "whether `x` is at most 65 and `x` is more than 18"),
        ("18 > x", "whether `x` is less than 18"),
        ("birth >= 1950-01-01", "whether `birth` is on or after 1 January 1950"),
        ('sex in ["M", "F"]', "whether `sex` is “F” or “M”"),
        ("!smoker", "whether `smoker` is false"),
        ("!missing(x)", "whether `x` is recorded"),
        (
            "!(x > 1 & (y > 1 | smoker))",
            "whether it is not so that ((`smoker` is true or `y` is more than 1) and `x` is more than 1)",
        ),
        ("x - (y - 1)", "`x` minus (`y` minus 1)"),
        ("x + 2 * y + smoker", "`x` plus (2 times `y`) plus (1 if `smoker` is true, else 0)"),
        ("if_else(smoker, x)", "`x` if `smoker` is true; otherwise missing"),
        ("pmax(0, x)", "the greatest of `x` and 0"),
        ("cut(x, [18, 65])", "`x` in bands divided at 18 and 65, each band including its lower limit"),
        ("!any(labs[time < index])", "whether there is no record in `labs` dated before the index date"),
        (
            "last(labs[time < index])$urgent",
            "whether the `urgent` of the latest record in `labs` dated before the index date is true",
        ),
        (
            "since(labs[time < index]) / 1y",
            "the time from the date of the latest record in `labs` dated before the index date to the index "
            "date, in years",
        ),
        (
            "count(stays[time < index])",
            "the number of records in `stays` dated before the index date (comparing whole days)",
        ),
    ],
)
def test_values(expression, words, tmp_path):
    assert described(expression, tmp_path) == words


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        (
            "occurs(labs, within = 1y)",
            "whether a record in `labs` falls after the index date and no more than 1 year after that",
        ),
        (
            "occurs(labs, before = 2021-01-01)",
            "whether a record in `labs` falls after the index date and no later than 1 January 2021",
        ),
        ("time_to(labs)", "the time from the index date to the first later record in `labs`"),
        (
            "Surv(x, smoker, until = 3)",
            "the time given by `x`, which ends in an event if `smoker` is true and is otherwise censored, with "
            "follow-up limited to time 3",
        ),
    ],
)
def test_outcomes(expression, words, tmp_path):
    assert described(expression, tmp_path, "outcomes") == words


@pytest.mark.parametrize(
    ("days", "words"),
    [
        (365.25, "1 year"),
        (365, "365 days"),
        (1826.25, "5 years"),
        (4.99 * 365.25, "4.99 years"),
        (182.625, "6 months"),
        (28, "28 days"),
        (0.5, "12 hours"),
        (1 / 48, "30 minutes"),
        (0, "0 days"),
    ],
)
def test_lengths(days, words):
    assert English.length(days) == words


def test_an_index_that_repeats_at_intervals(tmp_path):
    study = DATA.replace("index = 2020-01-01", "index = every(1mo, from = 2020-01-01, to = 2021-01-01)")
    plan = compile_text(study, folder=tmp_path)
    words = "1 January 2020 and every month after that, up to and including 1 January 2021"
    assert English(plan).describe(plan.cohort.index) == words


def test_rates(tmp_path):
    plan = compile_text(
        DATA + 'data { deaths = rates("life", age = "from", rate = "mx", sex = "sex") }', folder=tmp_path
    )
    [rates] = [named.node for named in plan.definitions if named.name == "deaths"]
    assert English(plan).describe(rates) == (
        "the annual rates in column `mx` of table `life`, by the age at which each band starts (column `from`) and "
        "sex (column `sex`)"
    )


def test_a_column_is_not_called_by_a_name_that_means_something_else(tmp_path):
    plan = compile_text(DATA + "features { x = patients$x / 10 }", folder=tmp_path)
    assert English(plan).describe(plan.features[0].node) == "column `x` of table `patients` divided by 10"


CALLS = {
    "missing": "x", "coalesce": "x, y", "if_else": "smoker, x, y", "case": "smoker ~ 1", "pmin": "x, y", "pmax": "x, y",
    "earliest": "birth, index", "latest": "birth, index", "round": "x, 1", "age": "birth", "make_date": "x, 1, 1",
    "prefix": "sex, 1", "strip": 'sex, "a"', "cut": "x, [1]", "factor": "x, ref = 1, min_count = 5",
    **dict.fromkeys(["abs", "log", "exp", "sqrt", "sin", "cos", "floor"], "x"),
    **dict.fromkeys(["year", "month", "week"], "birth"),
    **dict.fromkeys(["any", "count", "since"], "labs[time < index]"),
    **dict.fromkeys(["first", "last"], "labs[time < index]$code"),
    **dict.fromkeys(["sum", "mean", "median", "sd", "min", "max", "n_distinct", "slope"], "labs[time < index]$value"),
}  # fmt: skip


def test_every_function_of_values_and_streams_has_its_own_words(tmp_path):
    assert set(CALLS) == {name for name, entry in FUNCTIONS.items() if entry.topic in ("values", "streams")}
    features = " ".join(f"the_{name} = {name}({arguments})" for name, arguments in CALLS.items())
    plan = compile_text(f"{DATA} features {{ {features} }}", folder=tmp_path)
    english = English(plan)
    assert len({english.describe(feature.node) for feature in plan.features}) == len(CALLS)
    assert all(english.describe(node) for node in walk(feature.node for feature in plan.features))


def test_a_deep_value_is_told_in_parts_and_none_is_lost(tmp_path):
    plan = compile_text(f"{DATA} features {{ it = {'abs(1 - ' * 30}x{')' * 30} }}", folder=tmp_path)
    rows = [row for passage in methods(plan) if passage.table for row in passage.table.rows]
    assert sum(meaning.count("absolute") for _, meaning in rows) == 30
    assert max(meaning.count("absolute") for _, meaning in rows) < 10
