"""The text of a study."""

from .diagnostics import Diagnostic, Document, Span, StudyError, did_you_mean, refusal
from .parser import parse, parse_expression
