"""From tables to one row per patient and index: scan, shard, sweep, write."""

from .pipeline import extract
from .reuse import extract_or_reuse, not_in_file
from .room import Matrices
