"""Runs a plan. `run` and `check` are the Python interface."""

from ..compiler import StudyError
from .api import Check, Run, check, run
