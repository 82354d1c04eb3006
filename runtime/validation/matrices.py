"""The least memory that each model's matrix takes in its final fit."""

from contextlib import suppress

import numpy as np

from ...compiler import StudyError
from ...compiler.plan import NamedModel, Step
from ..context import Context
from ..dataset import Dataset
from ..design import Design, Positions, Predictors, Sample, learn_design
from ..design.design import Block
from ..models.kinds import KINDS, learner
from .splits import Split
from .validate import development_split

_ENTRY_BYTES = 4  # what a sparse cell takes beside its value
_NOT_IN_PROPORTION = ("sample", "by", "reduce", "select", "calibrate")  # a fit may not have all rows and terms


def matrix_bytes(context: Context, dataset: Dataset) -> dict[str, float]:
    """The data set may be a small part of the real one, so a model that it cannot support counts as nothing."""
    sizes: dict[str, float] = {}
    for model in filter(_is_foreseeable, context.plan.models):
        with suppress(StudyError):
            sizes[model.name] = _least(context, model, dataset, development_split(context.plan, dataset))
    return sizes


def _is_foreseeable(model: NamedModel) -> bool:
    options = model.node.options
    learned = any(isinstance(options.get(name), Step) for name in ("missing", "min_patients"))
    return KINDS[model.node.kind].cell_bytes > 0 and not learned and not any(map(options.get, _NOT_IN_PROPORTION))


def _least(context: Context, model: NamedModel, dataset: Dataset, development: Split) -> int:
    bound = learner(context, model, dataset)
    training = development.training(dataset, dataset.outcomes[model.node.outcome], bound.usable, final=True)
    rows = np.sort(bound.size(training)[0]).astype(np.int64)
    design = learn_design(Sample(Predictors(model, dataset), rows, np.ones(len(rows))), intercept=False)
    return sum(_block_bytes(design, block, rows, KINDS[model.node.kind].cell_bytes) for block in design.blocks)


def _block_bytes(design: Design, block: Block, rows: Positions, cell: int) -> int:
    """A factor may be held as its codes, and a family in whichever way is smaller."""
    if block.factors or (block.family and block.numbers):
        return 0
    dense = cell * block.width * len(rows)
    if not block.family:
        return dense
    entries = sum(len(batch.places) for batch in design.coding(block.family).entries(rows))
    return min(dense, (cell + _ENTRY_BYTES) * entries)
