"""What helps an author before a run: a study held against its data, with nothing fitted or written."""

from .check import Checked, check_data
from .unmatched import empty_lists
