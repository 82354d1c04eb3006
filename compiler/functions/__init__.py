"""Every function of the language. Importing a topic enters its functions in the table."""

from . import (
    analyses,
    codes,
    columns,
    data,
    existing,
    explanations,
    families,
    learners,
    models,
    options,
    outcomes,
    scores,
    streams,
    terms,
    tests,
    timelines,
    tuning,
    validation,
    values,
)
from .streams import REDUCERS
from .table import FUNCTIONS, Function, apply
