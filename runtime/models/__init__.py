"""Models that learn from weighted rows, predict, and are saved as data."""

from .interface import Fit, Learner, Prediction, Training
from .kinds import learner, load, save, values_needed
from .outcomes import Labels, labels
from .settling import settled
