"""The outcomes and the predictors."""

from ...functions import REDUCERS
from ...plan import Call, Filter, Named, Node, Plan, Reduce, Shorthand, Summary, Value
from ..outcomes import particulars
from ..passage import Grid, Passage
from ..speaker import English
from ..times import LOOK_BACK
from ..wording import listing, paragraph, sentence
from .participants import as_told

_CHARLSON = (
    "The Charlson index uses the enhanced ICD-9-CM and the ICD-10 lists of Quan and colleagues (Medical Care "
    "2005;43:1130-9), with the original weights (Charlson and colleagues, Journal of Chronic Diseases 1987;40:373-83) "
    "and no points for age; of diabetes, liver disease and cancer, only the more severe form counts."
)


def heading(named: Named) -> str:
    return f"{named.label} (`{named.name}`)" if named.label else f"`{named.name}`"


def outcomes(english: English) -> Passage | None:
    plan = english.plan
    headings = [(f"The outcome {heading(named)}", named.node) for named in plan.outcomes]
    listed = set[Node](named.node for named in plan.outcomes)
    inline = dict.fromkeys(model.node.outcome for model in plan.models if model.node.outcome not in listed)
    headings += [(f"The outcome {english.name(outcome) or 'of the model'}", outcome) for outcome in inline]
    paragraphs = tuple(
        paragraph(f"{subject} is {english.describe(outcome)}.", particulars(outcome, english))
        for subject, outcome in headings
    )
    return Passage("outcomes", "Outcomes", ("8a",), paragraphs) if paragraphs else None


def predictor_values(plan: Plan) -> list[Named[Value]]:
    """The features, then what the models' formulas add to them."""
    variables = (variable for model in plan.models for term in model.terms for variable in term)
    features = set[Node](feature.node for feature in plan.features)
    others = {v.node.value: Named[Value](name=stem(v), label=v.label, node=v.node.value) for v in variables}
    return [*plan.features, *(named for value, named in others.items() if value not in features)]


def stem(variable: Named) -> str:
    """`age` for `rcs(age)`."""
    return (
        variable.name.partition("(")[2].removesuffix(")")
        if variable.node.basis and "(" in variable.name
        else variable.name
    )


def predictors(english: English) -> Passage | None:
    values = predictor_values(english.plan)
    if not values:
        return None
    rows = tuple((heading(named), sentence(english.describe(named.node))) for named in values)
    conventions = _conventions(as_told(named.node for named in values))
    paragraphs = tuple(filter(None, (_timing(english.plan), conventions)))
    return Passage("predictors", "Predictors", ("9b",), paragraphs, Grid(("Predictor", "Definition"), rows))


def _timing(plan: Plan) -> str:
    if plan.cohort.index is None:
        return "The table defines each predictor. With no index, the study does not establish when each was measured."
    waivers = [
        f"The author permits {listing(map(_permitted, waiver.names))} to use later information, because: "
        f"“{waiver.reason}”."
        for waiver in plan.waivers
        if waiver.kind == "lookahead"
    ]
    return paragraph(
        "The table defines each predictor.",
        *waivers,
        f"{'No other' if waivers else 'No'} predictor uses a record dated after the index.",
        "Columns that hold one undated value for each patient are taken to be known at the index.",
    )


def _permitted(name: str) -> str:
    return "every feature" if name == "features" else f"`{name}`"


def _conventions(nodes: list[Node]) -> str:
    """Only those that this study's predictors rely on."""
    summaries = {node.function for node in nodes if isinstance(node, Reduce | Summary)}
    functions = {node.function for node in nodes if isinstance(node, Call)}
    return paragraph(
        LOOK_BACK if any(isinstance(node, Filter) and node.starts and node.ends for node in nodes) else "",
        "Where a patient has no such record, “whether there is” one is no, a count or a total is 0, and any other "
        "summary is missing."
        if summaries
        else "",
        "Summaries of several values skip those that are missing."
        if any(REDUCERS[name].accepts for name in summaries)
        else "",
        "The earliest or latest record is taken even if its value is missing; records at the same time are put in "
        "order of code and then of value."
        if summaries & {"first", "last"}
        else "",
        *(reducer.convention for name, reducer in REDUCERS.items() if name in summaries),
        "A predictor that is taken separately for each code, or the like, is a set of predictors; which of them a "
        "model uses is decided from its training data alone."
        if any(isinstance(node, Reduce) and node.by for node in nodes)
        else "",
        _CHARLSON if any(isinstance(node, Shorthand) and node.function == "charlson" for node in nodes) else "",
        "A calculation or a choice that depends on a missing value is missing, unless its definition says otherwise."
        if functions - {"shift", "date"}
        else "",
        "Months and years move a date by the calendar, stopping at the last day of a shorter month."
        if "shift" in functions
        else "",
    )
