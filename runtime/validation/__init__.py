"""Fits each model as each validation plan says, and evaluates it."""

from .plans import values_needed
from .validate import development_split, figures_of, validate
