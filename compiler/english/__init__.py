"""A plan in English. Importing a topic teaches `English` its kinds of node."""

from . import codes, outcomes, steps, streams, timelines, times, values
from .passage import Grid, Passage
from .sections import methods
from .speaker import English
from .steps import is_developed, is_updated, layers
