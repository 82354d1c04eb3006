"""The Methods of heart.study are kept in heart.txt. To renew it, run this file with Python and read the difference."""

import re
from pathlib import Path

from prespec.compiler import compile_study, compile_text
from prespec.compiler.english import methods
from prespec.compiler.tripod import ITEMS, PROSE_KEYS

STUDY = Path(__file__).with_name("heart.study")
SNAPSHOT = STUDY.with_suffix(".txt")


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


def test_methods_are_as_recorded():
    assert as_text(methods(compile_study(STUDY))) == SNAPSHOT.read_text("utf-8")


def test_every_item_of_the_plan_is_filled_but_for_sites_and_updating():
    filled = {number for passage in methods(compile_study(STUDY)) for number in passage.items}
    assert filled == {item.number for item in ITEMS if item.source == "plan"} - {"12d", "12f"}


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
    assert len(set(PROSE_KEYS)) == sum(item.source == "author" for item in ITEMS) - 1  # the title has no key


if __name__ == "__main__":
    SNAPSHOT.write_text(as_text(methods(compile_study(STUDY))), "utf-8")
