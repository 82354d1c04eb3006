"""Runs a plan. `run` is the Python interface."""

from ..compiler import StudyError
from .api import Run, run
