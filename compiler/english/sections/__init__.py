"""The Methods section, passage by passage."""

from ...plan import Plan
from ..passage import Passage
from ..speaker import English
from . import analyses, evaluation, glossary, modelling, participants, variables

_IN_ORDER = (
    participants.dates,
    participants.eligibility,
    participants.preparation,
    variables.outcomes,
    variables.predictors,
    analyses.sample_size,
    modelling.missing_data,
    modelling.predictor_coding,
    modelling.models,
    modelling.updating,
    evaluation.validation,
    evaluation.sites,
    evaluation.held_out_data,
    evaluation.measures,
    evaluation.output,
    analyses.analyses,
    glossary.definitions,  # after all that can mention a name
    glossary.code_lists,
)


def methods(plan: Plan) -> list[Passage]:
    english = English(plan)
    return [passage for write in _IN_ORDER if (passage := write(english))]
