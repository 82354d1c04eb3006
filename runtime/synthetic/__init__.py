"""An invented health system with known true effects."""

from .crises import CRISIS_RATIOS
from .mortality import HAZARD_RATIOS
from .psychosis import SPECTRA, TRANSITION_RATIOS
from .system import generate, write_parquet
from .triggers import HEART_FAILURE_RATIOS, SELF_HARM_RATIOS, SELF_HARM_RATIOS_IN_MS
