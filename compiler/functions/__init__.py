"""Every function of the language. Importing a topic enters its functions in the table."""

from . import (
    analyses,
    codes,
    columns,
    data,
    existing,
    families,
    models,
    options,
    outcomes,
    scores,
    streams,
    terms,
    timelines,
    validation,
    values,
)
from .table import FUNCTIONS, Function, apply
