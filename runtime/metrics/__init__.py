"""Figures and curves for one model's predictions on one set of rows. docs/statistics.md defines them."""

from .curves import curves_table
from .estimate import Estimate, NotEstimable, Range
from .evaluation import Evaluation, Figure, Predicted
from .sample import Sample, sample_of
from .table import Row, frame_of, metrics_table
