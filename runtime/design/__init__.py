"""From a model's terms and its training rows to columns of numbers."""

from .columns import Predictors
from .counting import patients_by
from .describe import INTERCEPT, Described, Item, describe_columns, design_equation, design_notices, stratum_name
from .design import Design, Learned, learn_design
from .encodings import Sample
from .families import Chosen, choose_members
from .matrix import Matrix, Positions
from .support import Support, count_support
