"""Who is studied, when, and how their records are read."""

from collections.abc import Iterable

from ...plan import Episodes, Events, Filter, Index, Node, Plan, Shorthand, Synthetic, Table, walk
from ..passage import Grid, Passage
from ..speaker import English
from ..times import moment
from ..wording import listing, paragraph, sentence


def results_of(plan: Plan) -> list[Node]:
    cohort = plan.cohort
    times = filter(None, (cohort.index, cohort.death, cohort.follow_up))
    return [*cohort.population, *times, *(r.rule for r in cohort.rules), *(named.node for named in plan.results)]


def in_use(plan: Plan) -> list[Node]:
    """Every node that a result depends on."""
    return list(walk(results_of(plan)))


def as_told(roots: Iterable[Node]) -> list[Node]:
    """Every node that is put into words: of a shorthand, its arguments and not what it is short for."""
    nodes = list(walk(roots, lambda node: not isinstance(node, Shorthand)))
    arguments = [
        a for node in nodes if isinstance(node, Shorthand) for a in node.arguments.values() if isinstance(a, Node)
    ]
    return list(dict.fromkeys([*nodes, *as_told(arguments)])) if arguments else nodes


def _permits(english: English) -> list[str]:
    return [
        f"The author permits the choice of {english.unit}s to depend on later events, because: “{waiver.reason}”."
        for waiver in english.plan.waivers
        if waiver.kind == "future_selection"
    ]


def dates(english: English) -> Passage:
    cohort = english.plan.cohort
    if cohort.index is None:
        sentences = ["The study sets no index date: each patient contributes one row, as the data hold it."]
    else:
        what = english.describe(Index(type=cohort.index.type)).removeprefix("the ")
        index = english.describe(cohort.index) if cohort.index.children else moment(cohort.index, english)
        sentences = [f"Predictions are made at each patient's {what}, which is {index}."]
        if english.repeats:
            sentences = [
                f"A patient may have more than one {what}: predictions are made at {index}.",
                f"Each patient and {what} make one row, which has its own eligibility, predictors and outcomes.",
            ]
        if not cohort.index.type.is_calendar:
            sentences.append("The data count time from each patient's own time zero, and hold no calendar dates.")
    if cohort.follow_up:
        sentences.append(f"Follow-up ends at {english.describe(cohort.follow_up)}.")
    if cohort.death:
        sentences.append(f"Death is dated by {english.describe(cohort.death)}.")
    dated = cohort.index is not None and cohort.index.type.is_calendar
    return Passage("dates", "Index and follow-up", ("5b",) if dated else (), (paragraph(*sentences),))


def eligibility(english: English) -> Passage:
    cohort = english.plan.cohort
    tables = listing((f"`{table.source.name}`" for table in cohort.population), "or")
    sentences = [f"The source population is every patient in {tables}."]
    if cohort.index:
        sentences.append("Patients without an index are left out.")
    sentences += _permits(english)
    if not cohort.rules:
        sentences.append("There are no other eligibility criteria." if cohort.index else "All of them are eligible.")
        return Passage("eligibility", "Eligibility", ("6b",), (paragraph(*sentences),))
    sentences += [
        f"The criteria in the table are applied in order{', to each row' if english.repeats else ''}.",
        f"A criterion that a missing value leaves undecided counts as not met: the {english.unit} is left out if "
        "it is for inclusion, and kept if it is for exclusion.",
    ]
    rows = tuple((rule.label, sentence(english.describe(rule.rule))) for rule in cohort.rules)
    return Passage("eligibility", "Eligibility", ("6b",), (paragraph(*sentences),), Grid(("Criterion", "Rule"), rows))


def _as_they_stood(plan: Plan) -> str:
    seen = list(walk(node for node in in_use(plan) if isinstance(node, Filter) and node.seen_at))
    tables = [node for node in seen if isinstance(node, Events)]
    return paragraph(
        "Records from a period that ends by the index are read as they stood at the index, unless another time "
        "is given."
        if seen
        else "",
        "An end that had not yet come is missing, and so is whatever is known only from a record's end; a record is "
        "“ongoing” if it had begun and not yet ended."
        if any(table.end for table in tables)
        else "",
        "A record that had not yet been entered, or has no time of entry, is absent."
        if any(table.known for table in tables)
        else "",
        "An episode holds only its records so far." if any(isinstance(node, Episodes) for node in seen) else "",
    )


def preparation(english: English) -> Passage:
    plan = english.plan
    tables = [node for node in in_use(plan) if isinstance(node, Table | Events)]
    reading = paragraph(
        f"The study is written for {english.describe(plan.root)}." if isinstance(plan.root, Synthetic) else "",
        "Each column is read as the type that the study declares for it, and any other value stops the analysis.",
        "Empty cells are missing, and so are “NA”, “NULL” and “NaN” except as identifiers or codes.",
    )
    events = (
        "Records of an unknown patient are left out, as are records with no time unless the table below says "
        "otherwise. Repeated records, records after death and records that end before they start are kept. All of "
        "these are counted."
    )
    has_events = any(isinstance(table, Events) for table in tables)
    paragraphs = tuple(filter(None, (reading, events if has_events else "", _as_they_stood(plan))))
    rows = ((english.name(table) or f"`{table.source.name}`", sentence(english.describe(table))) for table in tables)
    return Passage("preparation", "Data preparation", ("7",), paragraphs, Grid(("Table", "Contents"), tuple(rows)))
