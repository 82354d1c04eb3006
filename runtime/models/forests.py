"""Random and isolation forests. scikit-learn grows the trees, which are then held as arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..dataset import Floats
from ..design import Design, Positions
from ..design.inputs import batches, inputs, suits_sparse
from .machines import Lesson, Machine
from .trees import LEAF, Trees, depths

_FILE = "forest.npz"
_COUNTS = ("n_estimators", "max_depth", "min_samples_split", "min_samples_leaf", "max_leaf_nodes")


class _Forest(Machine):
    def __init__(self, trees: Trees, sparse: bool, importance: Floats) -> None:
        self._trees, self._sparse, self._importance = trees, sparse, importance

    def scores(self, design: Design, rows: Positions) -> Floats:
        totals = [self._trees.total(x) for x in batches(design, rows, self._sparse)]
        return np.concatenate(totals) / len(self._trees.roots)

    def contributions(self, design: Design, rows: Positions) -> tuple[Floats, Floats]:
        x, count = inputs(design, rows, self._sparse), len(self._trees.roots)
        mean, shap = self._trees.shap(x if isinstance(x, np.ndarray) else x.toarray())
        return np.full(len(rows), mean / count), shap / count

    def tables(self) -> dict[str, tuple[str, Floats]]:
        return {"importance": ("importance", self._importance)} if len(self._importance) else {}

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, sparse=self._sparse, importance=self._importance, **self._trees._asdict())

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / _FILE) as saved:
            trees = Trees(*(saved[name] for name in Trees._fields))
            trees.check()
            return cls(trees, bool(saved["sparse"]), saved["importance"])


class RandomForest(_Forest):
    """Its score is its risk."""

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        options, order, sparse = lesson.options, lesson.repeated(), suits_sparse(lesson.design, len(lesson.rows))
        counts: dict[str, Any] = {name: options[name] and int(options[name]) for name in _COUNTS}
        forest = RandomForestClassifier(criterion=options["criterion"], **counts, **_settings(lesson, len(order)))
        forest.fit(_columns(lesson, order, sparse), lesson.events[order], lesson.censoring_weights(order))
        grown = [estimator.tree_ for estimator in forest.estimators_]
        trees = _joined(grown, [np.arange(lesson.design.width)] * len(grown), [tree.value[:, 0, 1] for tree in grown])
        return cls(trees, sparse, forest.feature_importances_)

    def risks(self, score: Floats) -> Floats:
        return score


class IsolationForest(_Forest):
    """Its score is the logarithm, to base 2, of the usual anomaly score, and so is a mean over the trees."""

    supervised = False

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        from sklearn import ensemble

        order, width, sparse = lesson.repeated(), lesson.design.width, suits_sparse(lesson.design, len(lesson.rows))
        forest = ensemble.IsolationForest(
            n_estimators=int(lesson.options["n_estimators"]), **_settings(lesson, len(order))
        )
        forest.fit(_columns(lesson, order, sparse))
        grown = [estimator.tree_ for estimator in forest.estimators_]
        # A tree that is given every column has them in their own order.
        columns = [drawn if len(drawn) < width else np.arange(width) for drawn in forest.estimators_features_]
        trees = _joined(grown, columns, [_mean_depth(tree.n_node_samples) for tree in grown])
        usual = float(_mean_depth(np.array(max(forest.max_samples_, 2))))
        return cls(trees._replace(values=-(depths(trees.nodes) + trees.values) / usual), sparse, np.empty(0))

    def risks(self, score: Floats) -> None:
        return None


def _settings(lesson: Lesson, rows: int) -> dict[str, Any]:
    return {
        "max_features": _amount(lesson.options["max_features"], lesson.design.width),
        "max_samples": _amount(lesson.options["max_samples"], rows),
        "random_state": lesson.seed,
        "n_jobs": lesson.context.cores,
    }


def _amount(asked: str | float | None, available: int) -> str | int | None:
    """A share or a count, as a count of at least one, and at most all."""
    if asked is None or isinstance(asked, str):
        return asked
    return max(1, int(asked * available)) if asked <= 1 else min(int(asked), available)


def _columns(lesson: Lesson, order: Positions, sparse: bool) -> Any:
    def make() -> Any:
        x = inputs(lesson.design, lesson.rows[order], sparse)
        return x if isinstance(x, np.ndarray) else x.tocsc()

    return lesson.shared("forest", make, lambda x: 2 * x.data.nbytes if sparse else x.nbytes)


def _mean_depth(rows: np.ndarray) -> Floats:
    """Of a leaf, in a tree that isolates each of so many rows (Liu, Ting and Zhou, 2008)."""
    many = 2 * (np.log(np.maximum(rows - 1, 1)) + np.euler_gamma) - 2 * (rows - 1) / rows
    return np.where(rows > 2, many, rows - 1.0)


def _joined(grown: Sequence[Any], columns: Sequence[np.ndarray], values: Sequence[Floats]) -> Trees:
    """From scikit-learn's trees, each with the columns that it was given and its nodes' values."""
    edges = np.cumsum([0, *(tree.node_count for tree in grown)])
    nodes = np.full((edges[-1], 3), LEAF, np.int32)
    for tree, own, root in zip(grown, columns, edges, strict=False):
        forks = np.flatnonzero(tree.children_left >= 0)
        nodes[root + forks, 0] = own[tree.feature[forks]]
        nodes[root + forks, 1] = root + tree.children_left[forks]
        nodes[root + forks, 2] = root + tree.children_right[forks]
    thresholds = np.concatenate([tree.threshold for tree in grown])
    covers = np.concatenate([tree.weighted_n_node_samples for tree in grown])
    return Trees(edges[:-1], nodes, thresholds, np.concatenate(values), covers)
