"""A rewrite is no change, and an edit that alters a result names it."""

import re
from functools import cache
from random import Random

import numpy as np
import polars as pl
import pytest
from generated import clock_for, compile_with_waivers, example, study_text
from naive import interpret
from prespec.compiler import StudyError, compile_text
from prespec.compiler.diff import changes_between
from prespec.compiler.diff.formats import FORMATS
from prespec.compiler.diff.review import review_of
from prespec.compiler.diff.versions import Version
from prespec.runtime import models, validation
from prespec.runtime.context import Context
from prespec.runtime.extraction import extract
from prespec.runtime.sources import open_root

SEEDS = range(12)
BINDING = re.compile(r"^  ((?:feature|outcome)_\d) = (.*)$", re.MULTILINE)
SLIPS = [
    *((r" <= ", " < "), (r" < ", " <= "), (r" >= ", " > "), (r" > ", " >= "), (r" == ", " != ")),
    *((r" and ", " or "), (r" - ", " + "), (r"\bfirst\(", "last("), (r"\bmin\(", "max("), (r"\bnotes\b", "reports")),
    *((r"\b\d+(?=d\b)", "2"), (r"\b\d+(?=(?:mo|y|w)\b)", "3"), (r'"E1\w*"', '"I50"'), (r"\$value", "$dose")),
    *((r"\binclude\b", "exclude"), (r"death = died", ""), (r'"after"', '"before"'), (r', undated = "static"', "")),
    *(
        (r'known = "time"', 'known = "end"'),
        (r'value = "value"', 'value = "dose"'),
        (r'code = "code"', 'code = "kind"'),
    ),
    *((r'\("entered"', '("left"'), (r"sex = text", 'sex = text("id")'), (r'\("end"', '("time"')),
]


def affected(old, new):
    review = review_of(Version("old", old), Version("new", new))
    assert all(written(review) for name, written in FORMATS.items() if name != "html")
    assert review.differs or old.digest == new.digest
    return {name for change in review.changes if change.substantive for name in change.affects}


def values(plan, tables):
    rows = interpret(plan, tables)[1]
    names = [named.name for named in (*plan.features, *plan.outcomes)]
    return {name: repr([(key, row[name]) for key, row in rows.items()]) for name in names}


def reordered(text, random):
    lines = text.splitlines()
    for stem in ("  feature_", "  outcome_"):
        places = [n for n, line in enumerate(lines) if line.startswith(stem)]
        for place, line in zip(places, random.sample([lines[n] for n in places], len(places)), strict=True):
            lines[place] = line
    return "\n".join(lines)


def reformatted(text, random):
    return re.sub(r"\n", lambda _: random.choice(["\n\n", "  # a note\n", "\n\t"]), text).replace(" = ", "  =  ")


def renamed(text, _random):
    return re.sub(r"(?<!\")\bnotes\b", "letters", text).replace("feature_", "renamed_")


def with_helpers(text, _random):
    """The reverse of inlining: each code list gets a name."""
    lists = {written: f"list_{n}" for n, written in enumerate(re.findall(r"icd10\([^()]*\)", text))}
    named = re.sub(r"icd10\([^()]*\)", lambda found: lists[found[0]], text)
    return named + "\ncodes { " + " ".join(f"{name} = {written}" for written, name in lists.items()) + " }"


def in_other_units(text, _random):
    return re.sub(r"\b(\d+)w\b", lambda found: f"{7 * int(found[1])}d", text)


def with_equal_lists(text, _random):
    return re.sub(r'icd10\("([A-Z]\d+)"', r'icd10("\1.9", "\1"', text)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_rewrite_changes_no_hash_and_no_value(seed):
    study, random = example(seed), Random(seed)
    old, tables, text = compile_with_waivers(study.text), study.tables(patients=8), study.text
    for rewrite in (reordered, renamed, with_equal_lists, with_helpers, in_other_units, reformatted):
        new = compile_with_waivers(text := rewrite(text, random))
        assert new.digest == old.digest, rewrite.__name__
        assert not [change for change in changes_between(old, new) if change.substantive], rewrite.__name__
    assert {name.replace("renamed_", "feature_"): found for name, found in values(new, tables).items()} == values(
        old, tables
    )


def edited(text, random, clock):
    if random.random() < 0.25:
        others = dict(BINDING.findall(study_text(random, clock)))
        name = random.choice(sorted(others))
        return BINDING.sub(lambda found: f"  {name} = {others[name]}" if found[1] == name else found[0], text)
    pattern, slip = random.choice([(pattern, slip) for pattern, slip in SLIPS if re.search(pattern, text)])
    found = random.choice(list(re.finditer(pattern, text)))
    return text[: found.start()] + slip + text[found.end() :]


def test_a_random_edit_names_every_value_that_it_alters():
    telling = 0
    for seed in SEEDS:
        study, random = example(seed), Random(seed)
        old, tables = compile_with_waivers(study.text), study.tables(patients=8)
        before = values(old, tables)
        for _ in range(8):
            try:
                new = compile_with_waivers(text := edited(study.text, random, clock_for(seed)))
            except StudyError:
                continue
            altered = {name for name, found in values(new, tables).items() if found != before[name]}
            assert altered <= affected(old, new), text
            telling += bool(altered)
    assert telling >= len(SEEDS)


MODELLED = """
study "Modelled" { seed = 1 }
params { cut = 0 }
data { patients = table("patients", id = "id", x = number, z = number("z"), w = number, site = text, seen = date,
                        ill = flag, worse = flag, days = number) }
cohort { index = seen  include "Not extreme": x < 2.5 }
features { high = x > cut  product = x * w }
outcomes { fell_ill = ill  onset = Surv(days, ill, at = [100]) }
models {
  plain = logistic(fell_ill ~ x * z)
  shrunk = logistic(fell_ill ~ high + product + w, penalty = ridge(0.1))
  hazard = cox(onset ~ rcs(x, 3) + site)
}
validation { inside = kfold(3)  apart = holdout(0.3) }
report { thresholds = [0.2] }
"""
EDITS = [
    *(("seed = 1", "seed = 2"), ("cut = 0", "cut = 1"), ('number("z")', 'number("w2")'), ("x < 2.5", "x < 1.5")),
    *(("x * w", "x + w * w"), ("fell_ill = ill", "fell_ill = worse"), ("[100]", "[50]"), ("x * z", "x + z")),
    *(("ridge(0.1)", "ridge(0.5)"), ("ridge(", "lasso("), ("rcs(x, 3)", "rcs(x, 4)"), ("kfold(3)", "kfold(4)")),
    *(("holdout(0.3)", "holdout(0.4)"), ("apart = holdout(0.3)", ""), ("[0.2]", "[0.4]")),
    *(("+ site)", '+ site, ties = "breslow")'), ("outcomes {", "outcomes { other = worse ")),
    ("site = text", 'site = text("ward")'),
    ("(days, ill,", "(days, worse,"),
]
REWRITES = [
    ("x * z", "z + x:z + x"),
    ("high + product + w", "w + product + high"),
    ("x > cut", "x > 0"),
    ("inside = kfold(3)  apart = holdout(0.3)", "apart = holdout(0.3)  inside = kfold(3)"),
]


@cache
def fitted(text):
    random, size = np.random.default_rng(0), 120
    columns = {name: random.normal(size=size) for name in ("x", "z", "w", "w2")}
    columns |= {name: random.random(size) < 0.4 for name in ("ill", "worse")}
    columns |= {name: random.choice(["a", "b"], size) for name in ("site", "ward")}
    columns |= {"id": np.arange(size), "days": random.integers(1, 20, size) * 10, "seen": ["2020-01-01"] * size}
    context = Context(plan := compile_text(text))
    wanted = [value for model in plan.models for value in models.values_needed(model.node)]
    wanted += [*validation.values_needed(plan), *(named.node for named in plan.features)]
    dataset = extract(context, open_root({"patients": pl.DataFrame(columns)}), wanted, None).dataset
    metrics = validation.validate(context, dataset).metrics.sort("plan", "model", maintain_order=True)
    found = {named.name: dataset.numbers(named.node).tobytes() for named in plan.features}
    found |= {named.name: repr(vars(dataset.outcomes[named.node])) for named in plan.outcomes}
    return plan, found | {name: repr(own["estimate"].to_list()) for (name,), own in metrics.group_by("model")}


@pytest.mark.parametrize(("was", "now"), EDITS)
def test_an_edit_names_every_model_that_it_alters(was, now):
    (old, before), (new, after) = fitted(MODELLED), fitted(MODELLED.replace(was, now))
    altered = {name for name in before | after if before.get(name) != after.get(name)}
    assert altered
    assert altered <= affected(old, new)


@pytest.mark.parametrize(("was", "now"), REWRITES)
def test_a_rewrite_changes_no_figure(was, now):
    assert was in MODELLED
    (old, before), (new, after) = fitted(MODELLED), fitted(MODELLED.replace(was, now))
    assert (new.digest, after) == (old.digest, before)
    assert not [change for change in changes_between(old, new) if change.substantive]


def test_a_waiver_comes_first_with_all_that_it_reaches():
    waived = MODELLED.replace("x * w", "days * w") + 'allow lookahead(product) because "Known early."'
    first, *_ = changes_between(compile_text(MODELLED), compile_text(waived))
    assert (first.waiver, first.kind, first.affects) == (True, "added", ("product", "shrunk"))


def test_a_change_of_horizon_gives_both():
    change, *_ = changes_between(compile_text(MODELLED), compile_text(MODELLED.replace("[100]", "[50, 100]")))
    assert change.summary == "The risk of `onset` is now predicted at time 50 and time 100, instead of at time 100."


PLANNED = MODELLED.replace("apart = holdout(0.3)", "apart = holdout(0.3, models = plain)  away = external(w > 1)") + (
    "analyses { first = compare(plain, shrunk)  chosen = subgroups(plain, by = site, plan = apart) }"
)
FITTED = {"plain", "shrunk", "hazard", "inside", "apart", "away", "first", "chosen"}


@pytest.mark.parametrize(
    ("was", "now", "reached"),
    [
        ("kfold(3)", "kfold(4)", FITTED - {"apart", "away", "chosen"}),
        ("holdout(0.3", "holdout(0.4", {"apart", "plain", "chosen"}),
        ("models = plain", "models = [plain, hazard]", {"apart", "hazard", "chosen"}),
        ("away =", "again = bootstrap(20, models = shrunk)  away =", {"again", "shrunk"}),
        ("kfold(3)", "kfold(3, models = hazard)", {"inside", "plain", "shrunk", "first", "chosen"}),
        ("x * z", "x + z", {"plain", "apart", "first", "chosen"}),
        ("w > 1", "w > 2", FITTED),
        ("away = external(w > 1)", "", FITTED),
    ],
)
def test_a_plan_reaches_its_own_models_unless_it_withholds_rows(was, now, reached):
    assert affected(compile_text(PLANNED), compile_text(PLANNED.replace(was, now))) == reached


WORDED = """
data { notes = events("notes", id = "id", time = "time", code = "code") }
cohort { index = 2020-01-01  follow_up = 2035-01-01 }
codes { heart = icd10("I50", "I20-I29") }
features { seen = count(notes[heart, time <= index]) }
outcomes { onset = time_to(notes[icd10("C50")], at = 5y) }
models { main = cox(onset ~ rcs(seen, 4)) }
"""


@pytest.mark.parametrize(
    ("was", "now", "summary"),
    [
        ("5y", "[6mo, 10y]", "The risk of `onset` is now predicted at 6 months and 10 years, instead of at 5 years."),
        ('"I50"', '"I50.1", "I50.9"', "In the list `heart`, I50 became I50.1 and I50.9, so fewer codes count."),
        ("I29", "I35", "In the list `heart`, I20 to I29 became I20 to I35, so more codes count."),
        ("I29", "I25", "I26 to I29 left the list `heart`."),
        ("seen, 4", "seen, 5", "The model `main` now gives the spline of `seen` 5 knots instead of 4."),
    ],
)
def test_a_change_is_told_as_its_author_would(was, now, summary):
    [change] = changes_between(compile_text(WORDED), compile_text(WORDED.replace(was, now)))
    assert change.summary == summary
