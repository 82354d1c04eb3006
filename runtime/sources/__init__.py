"""Reads tables from files and frames, as the types that a study declares."""

from .interface import Piece, Root
from .root import Data, open_root
