"""What the other passages name or abbreviate."""

from ...plan import CodeList, Codes, Events, Node, Table
from ..codes import SYSTEMS, is_abridged, spelt_codes
from ..passage import Grid, Passage
from ..speaker import English
from ..wording import listing, paragraph, sentence
from .participants import in_use
from .variables import predictor_values


def _mentioned(english: English, code_lists: bool, defined: set[Node]) -> dict[Node, tuple[str, str]]:
    """A row for each name used so far, and for each name that those rows use in turn."""
    rows: dict[Node, tuple[str, str]] = {}
    while waiting := [
        (node, name)
        for node, name in english.mentioned.items()
        if isinstance(node, CodeList) == code_lists and node not in defined and node not in rows
    ]:
        rows |= {node: (name, sentence(english.describe(node))) for node, name in waiting}
    return rows


def definitions(english: English) -> Passage | None:
    plan = english.plan
    defined = set[Node](n.node for n in (*predictor_values(plan), *plan.outcomes, *plan.models, *plan.validations))
    defined.update(node for node in in_use(plan) if isinstance(node, Table | Events))
    defined.update(model.node.outcome for model in plan.models)
    defined.update(filter(None, (plan.cohort.death, plan.cohort.follow_up)))
    rows = tuple(sorted(_mentioned(english, False, defined).values()))
    text = "The table defines the other names that are used above."
    return Passage("definitions", "Other definitions", (), (text,), Grid(("Name", "Meaning"), rows)) if rows else None


def code_lists(english: English) -> Passage | None:
    rows = _mentioned(english, True, set())
    lists = [node for node in in_use(english.plan) if isinstance(node, Codes)]
    for codes in filter(is_abridged, lists):
        whole = f"{SYSTEMS[codes.system]} {listing(spelt_codes(codes))}.".lstrip()
        rows[codes] = (english.name(codes) or sentence(english.describe(codes))[:-1], whole)
    systems = {codes.system for codes in lists}
    if not systems:
        return None
    text = paragraph(
        "An ICD code stands for every code that starts with it, and a range includes both of its ends."
        if systems - {"exact"}
        else "",
        "A question mark stands for any one character."
        if any("?" in pattern for codes in lists if codes.system != "exact" for pattern in codes.patterns)
        else "",
        "Codes in quotation marks must match exactly." if "exact" in systems else "",
    )
    table = Grid(("List", "Codes"), tuple(sorted(rows.values()))) if rows else None
    return Passage("codes", "Code lists", (), (text,), table)
