"""An invented health system with known true effects."""

from .mortality import HAZARD_RATIOS
from .system import generate
