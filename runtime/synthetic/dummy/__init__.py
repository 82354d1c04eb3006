"""Invented tables for any study, drawn from its plan alone."""

from .clues import Clues
from .tables import PATIENT, draw_patients, laid_out
