"""What the other passages name or abbreviate."""

from ...plan import Call, CodeList, Codes, Concepts, Events, Matches, Node, Reduce, Shorthand, Table
from ..codes import ICD, in_full, is_abridged
from ..passage import Grid, Passage
from ..speaker import English
from ..wording import paragraph, sentence
from .participants import as_told, in_use, results_of
from .variables import predictor_values

_MATCHING = {
    "exact": "A code in quotation marks must match exactly.",
    "starts": "In what a text starts with, upper and lower case differ.",
    "words": "A word or phrase must be found whole, in upper or lower case.",
    "concepts": "The descendants of a concept are those in the data's own table of concept ancestors.",
}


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
    defined = set[Node](n.node for n in (*predictor_values(plan), *plan.results))
    defined.update(node for node in in_use(plan) if isinstance(node, Table | Events))
    defined.update(model.node.outcome for model in plan.models)
    defined.update(filter(None, (plan.cohort.death, plan.cohort.follow_up)))
    rows = tuple(sorted(_mentioned(english, False, defined).values()))
    text = "The table defines the other names that are used above."
    return Passage("definitions", "Other definitions", (), (text,), Grid(("Name", "Meaning"), rows)) if rows else None


def code_lists(english: English) -> Passage | None:
    rows = _mentioned(english, True, set())
    nodes = as_told(results_of(english.plan))
    lists = [node for node in nodes if isinstance(node, Codes | Concepts)]
    if not lists:
        return None
    for codes in filter(is_abridged, lists):
        rows[codes] = (_title(codes, english), sentence(in_full(codes)))
    groups = {row for node in nodes if isinstance(node, Shorthand) for row in _categories(node, english)}
    table = Grid(("List", "Codes"), tuple(sorted([*rows.values(), *groups]))) if rows or groups else None
    return Passage("codes", "Code lists", (), (_matching(lists),), table)


def _title(codes: CodeList, english: English) -> str:
    return english.name(codes) or sentence(english.describe(codes))[:-1]


def _categories(node: Shorthand, english: English) -> list[tuple[str, str]]:
    """A row for each category of a list, which `category` has written out as a choice among shorter lists."""
    if node.function != "category" or not isinstance(node.value, Call):
        return []
    whole, arguments = node.arguments["list"], node.value.arguments
    groups: dict[str, list[str]] = {}
    for test, category in zip(arguments[:-1:2], arguments[1::2], strict=True):
        test = test.value if isinstance(test, Reduce) else test
        assert isinstance(test, Matches) and isinstance(test.codes, Codes)
        groups.setdefault(english.describe(category), []).extend(test.codes.patterns)
    return [
        (f"{_title(whole, english)}, category {category}", sentence(in_full(whole.replace(patterns=sorted(patterns)))))
        for category, patterns in groups.items()
    ]


def _matching(lists: list[Codes | Concepts]) -> str:
    systems = {codes.system if isinstance(codes, Codes) else "concepts" for codes in lists}
    icd = [pattern for codes in lists if isinstance(codes, Codes) and codes.system in ICD for pattern in codes.patterns]
    return paragraph(
        "An ICD code stands for every code that starts with it, and a range includes both of its ends." if icd else "",
        "A question mark stands for any one character." if any("?" in pattern for pattern in icd) else "",
        *(rule for system, rule in _MATCHING.items() if system in systems),
    )
