"""Every function of the language. Importing a topic enters its functions in the table."""

from . import codes, columns, data, families, models, outcomes, scores, streams, terms, timelines, validation, values
from .table import FUNCTIONS, Function, apply
