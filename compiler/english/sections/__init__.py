"""The Methods section, passage by passage."""

from ...plan import Plan
from ..passage import Passage
from ..speaker import English
from . import evaluation, glossary, modelling, participants, variables

_IN_ORDER = (
    participants.dates,
    participants.eligibility,
    participants.preparation,
    variables.outcomes,
    variables.predictors,
    modelling.missing_data,
    modelling.predictor_coding,
    modelling.models,
    evaluation.validation,
    evaluation.held_out_data,
    evaluation.measures,
    evaluation.output,
    glossary.definitions,  # after all that can mention a name
    glossary.code_lists,
)


def methods(plan: Plan) -> list[Passage]:
    english = English(plan)
    return [passage for write in _IN_ORDER if (passage := write(english))]
