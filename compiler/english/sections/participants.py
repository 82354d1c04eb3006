"""Who is studied, when, and how their records are read."""

from ...plan import Events, Node, Plan, Synthetic, Table, walk
from ..passage import Grid, Passage
from ..speaker import English
from ..times import moment
from ..wording import listing, paragraph, sentence


def in_use(plan: Plan) -> list[Node]:
    """Every node that a result depends on."""
    cohort = plan.cohort
    named = (*plan.features, *plan.outcomes, *plan.models, *plan.validations)
    times = filter(None, (cohort.index, cohort.death, cohort.follow_up))
    return list(walk([*cohort.population, *times, *(r.rule for r in cohort.rules), *(n.node for n in named)]))


def dates(english: English) -> Passage:
    cohort = english.plan.cohort
    if cohort.index is None:
        sentences = ["The study sets no index date: each patient contributes one row, as the data hold it."]
    else:
        what = "index date" if cohort.index.type.is_calendar else "index"
        index = english.describe(cohort.index) if cohort.index.children else moment(cohort.index, english)
        sentences = [f"Predictions are made at each patient's {what}, which is {index}."]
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
    sentences += [
        f"The author permits the choice of patients to depend on later events, because: “{waiver.reason}”."
        for waiver in english.plan.waivers
        if waiver.kind == "future_selection"
    ]
    if not cohort.rules:
        sentences.append("There are no other eligibility criteria." if cohort.index else "All of them are eligible.")
        return Passage("eligibility", "Eligibility", ("6b",), (paragraph(*sentences),))
    sentences += [
        "The criteria in the table are applied in order.",
        "A criterion that a missing value leaves undecided counts as not met: the patient is left out if it is for "
        "inclusion, and kept if it is for exclusion.",
    ]
    rows = tuple((rule.label, sentence(english.describe(rule.rule))) for rule in cohort.rules)
    return Passage("eligibility", "Eligibility", ("6b",), (paragraph(*sentences),), Grid(("Criterion", "Rule"), rows))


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
    paragraphs = (reading, events) if any(isinstance(table, Events) for table in tables) else (reading,)
    rows = ((english.name(table) or f"`{table.source.name}`", sentence(english.describe(table))) for table in tables)
    return Passage("preparation", "Data preparation", ("7",), paragraphs, Grid(("Table", "Contents"), tuple(rows)))
