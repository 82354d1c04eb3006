"""Figures and curves for one model's predictions on one set of rows. docs/statistics.md defines them."""

from .curves import curves_table
from .cut_offs import CutOffs
from .estimate import Estimate, NotEstimable, Range
from .evaluation import Evaluation, Figure, Predicted
from .folds import CrossValidated
from .sample import Sample, sample_of
from .table import Row, frame_of, metric_rows, metrics_table
