"""Turns a study into a plan. It reads code lists, never patient data."""

from ..dsl.diagnostics import Diagnostic, StudyError, did_you_mean, refusal
from .compilation import Compiled, compile_study, compile_text, open_study
