"""The Methods of each study here are kept beside it. To renew them, run this file with Python and read the changes."""

import re
from pathlib import Path

import pytest
from prespec.compiler import compile_study, compile_text
from prespec.compiler.english import English, methods
from prespec.compiler.english.speaker import phrase
from prespec.compiler.functions import FUNCTIONS
from prespec.compiler.plan import Node, Shorthand, walk
from prespec.compiler.tripod import ITEMS, PROSE_KEYS

STUDY = Path(__file__).with_name("heart.study")
TIMELINES = STUDY.with_name("timelines.study")
MODELS = STUDY.with_name("models.study")
LEARNING = STUDY.with_name("learning.study")


def as_text(passages):
    lines = []
    for passage in passages:
        rows = [passage.table.headers, *passage.table.rows] if passage.table else []
        lines += [
            f"# {passage.title} {' '.join(passage.items)}".strip(),
            *passage.paragraphs,
            *map(" | ".join, rows),
            "",
        ]
    return "\n".join(lines)


def test_a_study_without_dates_does_not_claim_to_give_them():
    plan = compile_text('study "s" {}\ndata { patients = table("p", id = "id", x = number) }\nfeatures { fx = x }')
    assert not any("5b" in passage.items for passage in methods(plan))


@pytest.mark.parametrize("study", [STUDY, TIMELINES, MODELS, LEARNING], ids=lambda study: study.stem)
def test_methods_are_as_recorded(study):
    assert as_text(methods(compile_study(study))) == study.with_suffix(".txt").read_text("utf-8")


def test_every_kind_of_node_has_words():
    def kinds(base):
        own = [kind for kind in base.__subclasses__() if kind.__module__.startswith("prespec.compiler.")]
        return [leaf for kind in own for leaf in kinds(kind)] if own else [base]

    assert len(kinds(Node)) > 30
    assert [kind.__name__ for kind in kinds(Node) if phrase.dispatch(kind) is phrase.dispatch(object)] == []


def test_every_part_of_a_study_can_be_told_on_its_own():
    plan = compile_study(TIMELINES)
    nodes = list(walk([plan.cohort.index, *(r.rule for r in plan.cohort.rules), *(n.node for n in plan.results)]))
    assert all(English(plan).describe(node) for node in nodes)
    shorthands = {node.function for node in nodes if isinstance(node, Shorthand)}
    assert shorthands == {"covered", "period_end", "category", "charlson"}


def test_the_study_of_timelines_uses_every_function_that_makes_streams_families_or_scores():
    called = set(re.findall(r"(\w+)\(", TIMELINES.read_text("utf-8")))
    wanted = {name for name, entry in FUNCTIONS.items() if entry.topic in ("timelines", "families", "scores")}
    assert wanted - called == {"every"}  # a study has one index; this one is among the phrases


def test_every_item_of_the_plan_is_filled_where_it_applies():
    wanted = {item.number for item in ITEMS if item.source == "plan"} | {"10"}
    for study, lacking in ((STUDY, {"12d", "12f"}), (MODELS, set())):
        assert {number for passage in methods(compile_study(study)) for number in passage.items} == wanted - lacking


def test_a_study_of_an_existing_model_is_not_said_to_fit_one(tmp_path):
    text = told('models { m = score(ill ~ age(birth) / 100, link = "logit") }', tmp_path)
    assert "# Models 12g" in text and "No model is developed" in text
    assert not any(words in text for words in ("12a", "12b", "12c", "Riley", "is fitted to the development"))


def test_every_name_that_is_used_is_defined():
    passages = methods(compile_study(STUDY))
    text = as_text(passages)
    defined = " ".join(row[0] for passage in passages if passage.table for row in passage.table.rows)
    defined += " ".join(re.findall(r"(?:The (?:outcome|model|validation)|[Cc]olumn|[Tt]able) (`\w+`)", text))
    assert {name for name in re.findall(r"`\w+`", text) if name not in defined} == set()


def test_an_extraction_has_no_passage_on_models(tmp_path):
    plan = compile_text('data { patients = table("p", x = number) } features { y = 2 * x }', folder=tmp_path)
    assert [passage.key for passage in methods(plan)] == [
        "dates",
        "eligibility",
        "preparation",
        "predictors",
        "definitions",
    ]


def test_the_checklist_has_27_items_in_52_rows():
    assert len({item.number for item in ITEMS}) == len(ITEMS) == 52
    assert {int(item.number.rstrip("abcdefg")) for item in ITEMS} == set(range(1, 28))
    assert len(set(PROSE_KEYS)) == sum(item.source == "author" for item in ITEMS)  # less the title, and with `dates`


def told(blocks, folder):
    data = """
    data { patients = table("p", id = "id", birth = "dob", death = "dod")
           dx = events("dx", id = "id", time = "date", code = "code") }
    cohort { index = 2020-01-01  follow_up = 2024-01-01 }
    outcomes { ill = occurs(dx, within = 1y)  died = time_to(death, until = 2y) }
    """
    return as_text(methods(compile_text(data + blocks, folder=folder)))


def test_only_an_outcome_with_a_model_is_said_to_be_modelled(tmp_path):
    alone = told("", tmp_path)
    modelled = told("models { a = logistic(ill ~ age(birth))  b = cox(died ~ age(birth)) }", tmp_path)
    for words in ("Models leave out", "Risk is predicted at"):
        assert words in modelled and words not in alone


def test_trees_are_not_said_to_leave_out_a_reference(tmp_path):
    for kind, has_all in (("xgboost", True), ("logistic", False)):
        text = told(f"models {{ m = {kind}(ill ~ last(dx[time <= index])$code) }}", tmp_path)
        assert ("every category has an indicator" in text) == has_all


def test_a_family_is_coded_member_by_member(tmp_path):
    text = told("features { n = count(dx[time <= index], by = code) } models { m = logistic(ill ~ n) }", tmp_path)
    assert "`n` | For each predictor of the set, a linear term." in text


def test_a_definition_that_opens_with_a_bracket_has_its_capital(tmp_path):
    assert "`x` | (The time from" in told("features { x = (index - birth) / 7d }", tmp_path)


if __name__ == "__main__":
    for path in (STUDY, TIMELINES, MODELS, LEARNING):
        path.with_suffix(".txt").write_text(as_text(methods(compile_study(path))), "utf-8")
