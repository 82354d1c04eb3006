"""What changed in meaning between two plans."""

from .changes import changes_between
from .sides import Change
