"""Runs a plan. `run`, `check` and `predict` are the Python interface."""

from ..compiler import StudyError
from .api import Check, Run, check, predict, run
