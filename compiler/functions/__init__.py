"""Every function of the language. Importing a topic enters its functions in the table."""

from . import codes, data, models, outcomes, streams, terms, validation, values
from .table import FUNCTIONS, Function, apply
