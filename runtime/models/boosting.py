"""Gradient-boosted trees, by XGBoost."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...compiler import refusal
from ..dataset import Floats
from ..design import Design, Positions
from ..design.inputs import Inputs, batches, inputs, suits_sparse
from .machines import Lesson, Machine

if TYPE_CHECKING:
    from xgboost import Booster, DMatrix

_FILE = "xgboost.json"
_WHOLE = ("max_depth", "max_bin")
_REAL = (
    *("learning_rate", "min_child_weight", "subsample", "colsample_bytree", "colsample_bylevel"),
    *("gamma", "reg_alpha", "reg_lambda", "max_delta_step"),
)
_BYTES_A_CELL, _BYTES_AN_ENTRY, _BYTES_A_ROW = 2, 4, 24  # of a prepared matrix, at most
_MOST_INDEXED = 1 << 26  # cells


class Boosted(Machine):
    def __init__(self, booster: "Booster", fitted: Floats | None = None) -> None:
        self._booster, self._fitted = booster, fitted
        self._sparse = booster.attr("inputs") == "sparse"

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        from xgboost import Booster

        parameters, sparse = _parameters(lesson), suits_sparse(lesson.design, len(lesson.rows))
        # XGBoost's Cox objective takes tied rows in the order given, and their events must come first.
        order = lesson.repeated() if lesson.time is None else lesson.repeated()[::-1]
        key = "xgboost", parameters["max_bin"]
        matrix = lesson.shared(key, lambda: _prepared(lesson, order, sparse, parameters), _size)
        booster, fitted = Booster(parameters, [matrix]), None
        for tree in range(int(lesson.options["n_estimators"])):
            booster.update(matrix, tree)
        if lesson.time is not None:
            fitted = np.empty(len(lesson.rows))
            fitted[order] = _finite(lesson.design, booster.predict(matrix, output_margin=True))
        booster.set_attr(inputs="sparse" if sparse else "dense")
        return cls(booster.reset(), fitted)

    def training_scores(self, lesson: Lesson) -> Floats:
        fitted, self._fitted = self._fitted, None
        assert fitted is not None
        return fitted

    def scores(self, design: Design, rows: Positions) -> Floats:
        from scipy.sparse import csr_matrix  # XGBoost predicts from no other compressed type

        each = (csr_matrix(x) if self._sparse else x for x in batches(design, rows, self._sparse))
        margins = [self._booster.inplace_predict(x, predict_type="margin") for x in each]
        return _finite(design, np.concatenate(margins, dtype=float))

    def contributions(self, design: Design, rows: Positions) -> tuple[Floats, Floats]:
        from xgboost import DMatrix

        shares = self._booster.predict(DMatrix(inputs(design, rows, self._sparse), nthread=1), pred_contribs=True)
        return shares[:, -1].astype(float), shares[:, :-1].astype(float)

    def tables(self) -> dict[str, tuple[str, Floats]]:
        gains = np.zeros(self._booster.num_features())
        for name, gain in self._booster.get_score(importance_type="gain").items():
            gains[int(name.removeprefix("f"))] = gain
        return {"importance": ("importance", gains / (gains.sum() or 1))}

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(self._booster.save_raw("json"))

    @classmethod
    def load(cls, folder: Path) -> Self:
        from xgboost import Booster

        if not (saved := (folder / _FILE).read_bytes()):
            raise ValueError("an empty file")
        return cls(Booster({"nthread": 1}, model_file=bytearray(saved)))


def _parameters(lesson: Lesson) -> dict[str, Any]:
    options = lesson.options
    own = {name: int(options[name]) for name in _WHOLE} | {name: float(options[name]) for name in _REAL}
    own |= {"tree_method": "hist", "seed": lesson.seed, "nthread": lesson.context.cores}
    if lesson.time is not None:
        return own | {"objective": "survival:cox"}
    return own | {"objective": "binary:logistic", "scale_pos_weight": float(options["scale_pos_weight"])}


def _prepared(lesson: Lesson, order: Positions, sparse: bool, parameters: dict[str, Any]) -> "DMatrix":
    """Copies are repeated rows: as weights they would be subsampled together, and left out of Cox's risk sets."""
    from xgboost import Booster, QuantileDMatrix

    labels = lesson.events
    if lesson.time is not None:
        # A censored time is negative. Ranks have a sign even at time 0, and lose nothing in 32 bits.
        labels = (np.unique(lesson.time, return_inverse=True)[1] + 1) * np.where(lesson.events, 1, -1)
    matrix = QuantileDMatrix(
        _quick_to_read(inputs(lesson.design, lesson.rows[order], sparse)),
        labels[order].astype(np.float32),
        weight=lesson.censoring_weights(order),
        max_bin=parameters["max_bin"],
        nthread=parameters["nthread"],
    )
    if lesson.time is not None:
        # A matrix sorts its labels at the first use, which two threads must not do at once.
        Booster(parameters | {"max_depth": 1}, [matrix]).update(matrix, 0)
    return matrix


def _quick_to_read(x: Inputs) -> Any:
    """XGBoost bins the same cells up to twice as fast as compressed rows, where their indices can be afforded."""
    from scipy.sparse import csr_matrix

    if not isinstance(x, np.ndarray) or x.size > _MOST_INDEXED:
        return x
    rows, width = x.shape
    return csr_matrix(
        (x.ravel(), np.tile(np.arange(width, dtype=np.int32), rows), np.arange(rows + 1) * width), x.shape
    )


def _size(matrix: "DMatrix") -> int:
    rows = matrix.num_row()
    whole = matrix.num_nonmissing() == rows * matrix.num_col()
    return matrix.num_nonmissing() * (_BYTES_A_CELL if whole else _BYTES_AN_ENTRY) + rows * _BYTES_A_ROW


def _finite(design: Design, scores: Floats) -> Floats:
    if not np.isfinite(scores).all():
        raise refusal(
            f"the boosting of the model `{design.predictors.written.name}` diverged",
            "lower `learning_rate`, or limit each step: max_delta_step = 1",
        )
    return scores
