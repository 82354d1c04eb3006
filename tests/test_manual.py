import re

import pytest
from pages import PAGES, README, ROOT, TUTORIAL, blocks, prose
from prespec.compiler import compile_text

# A block marked `r` is a study, or part of one. R itself is marked `R`.
LANGUAGES = {"r", "R", "python", "sh", "console", "diff", "yaml", "text"}
STUDY_BLOCK = (
    r"^(use \"|study \"|(study|params|data|codes|cohort|features|outcomes|models|validation|analyses|report|tests) *\{)"
)

COHORT = 'use "synthetic" cohort { index = 2015-01-01  follow_up = 2019-12-31 } '
WEEKLY = 'use "synthetic" cohort { index = every(1w, from = 2015-01-01, to = 2016-01-01)  follow_up = 2019-12-31 } '
AGE = "features { age = age(birth) } "
TWO_MODELS = AGE + "models { simple = cox(died ~ age)  full = cox(died ~ age + gender) } "

# For each fragment, by its page and some of its words: the study around it, with `...` where it goes.
CONTEXTS = {
    ("analyses.md", "compare(simple, full)"): COHORT
    + TWO_MODELS
    + "params { horizon = 3y } outcomes { died = time_to(death, at = horizon) } ...",
    ("analyses.md", "trajectory("): COHORT
    + """features { has_ms = any(claims[icd9("340"), time <= index])  visits = count(claims[time <= index]) }
    outcomes { died = occurs(death, within = 3y) }
    models { tailored = logistic(died ~ visits, train_on = has_ms)  general = logistic(died ~ visits) }
    analyses { ... }""",
    ("authoring.md", "given("): """data {
      patients  = table("patients", id = "id", birth = "born", sex = text)
      diagnoses = events("diagnoses", id = "id", time = date, code = text)
      labs      = events("labs", id = "id", time = date, value = number) }
    cohort { index = first(diagnoses[icd10("I50")])$time }
    features { age = age(birth)  diabetes = any(diagnoses[icd10("E11"), time <= index])
               sodium = last(labs[time <= index])$value } ...""",
    ("data.md", "rates("): """data { patients = table("patients", birth = "born", death = "died", sex = text) }
    cohort { index = 2015-01-01  follow_up = 2019-12-31 } ...""",
    ("disclosure.md", "report {"): COHORT + "...",
    ("learning.md", "boosted ="): """data { patients = table("patients", ill = flag, sodium = number, day = number) }
    features { labs = ~ sodium  season_sin = sin(day)  season_cos = cos(day)  level = sodium } models { ... }""",
    ("learning.md", "lstm("): WEEKLY + AGE + "outcomes { relapse = occurs(crises, within = 4w) } ...",
    ("review.md", "deviations ="): COHORT + "...",
}


def name(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


# The tutorial's study grows block by block, so its own test compiles it.
STUDIES = [
    pytest.param(name(page), text, id=f"{name(page)}-{n}")
    for page in PAGES
    for n, (language, text) in enumerate(blocks(page))
    if language == "r" and page != TUTORIAL
]


@pytest.mark.parametrize(("page", "text"), STUDIES)
def test_every_study_and_fragment_compiles(page, text):
    context = next((around for (where, words), around in CONTEXTS.items() if where == page and words in text), "...")
    assert compile_text(context.replace("...", f"\n{text}\n")).cohort.population


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_no_block_escapes(page):
    assert not re.search("```|~~~", prose(page))
    for language, text in blocks(page):
        assert language in LANGUAGES, f"say its language:\n{text}"
        if language != "r":
            assert not re.search(STUDY_BLOCK, text, re.MULTILINE), f"mark it `r`:\n{text}"


def anchors(page):
    """As GitHub makes them."""
    found = []
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        slug = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        found.append(slug)
        yield f"{slug}-{found.count(slug) - 1}" if found.count(slug) > 1 else slug


def links(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_and_their_anchors_resolve(page):
    broken = [(to, anchor) for to, anchor in links(page) if not to.exists() or (anchor and anchor not in anchors(to))]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set((ROOT / "docs").glob("*.md")) <= {to for to, _ in links(README)}
