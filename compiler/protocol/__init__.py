"""The analysis plan as a document, with no data."""

from .contents import protocol_of
from .formats import Format, rendered
