"""Extremely randomised trees that keep a deadline, and are saved as plain arrays."""

import io
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state

from symclass._compat import Interval, StrOptions
from symclass.classifiers.base.fitting import all_or_nothing, whole_number
from symclass.classifiers.base.inputs import prediction_data, training_data
from symclass.deadline import check_deadline
from symclass.engine.forest import add_leaf_values

_MAX_LEAVES = 2000  # roughly the most leaves of one tree, which bounds a saved model's size
_CHUNK = 4096  # rows at a time, so that they stay in the cache while every tree reads them


class Forest(NamedTuple):
    """The nodes of all trees in flat arrays. A node's left child is the node after it."""

    roots: np.ndarray  # (trees,)
    features: np.ndarray  # (nodes,) the column that a node splits, or -1 for a leaf
    thresholds: np.ndarray  # (nodes,)
    right: np.ndarray  # (nodes,) a node's right child, or a leaf's row in `values`
    values: np.ndarray  # (leaves, classes) the class proportions


class ExtraTreesClf(ClassifierMixin, BaseEstimator):
    """A forest of scikit-learn's extremely randomised trees, whose probabilities are averaged.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : float
        The fraction of the columns that each split chooses among.
    min_samples_leaf : int
        The fewest rows in a leaf. On a large table it is raised to a 2,000th of the rows.
    monotonic_cst : sequence of -1, 0 or 1 for each column, or None
        For two classes only. 1 means that the second class's probability may only rise with the
        column, and -1 that it may only fall.
    class_weight : dict, "balanced" or None
        As in scikit-learn.
    random_state : int, RandomState or None
        Seeds the splits.
    """

    _parameter_constraints: ClassVar[dict] = {
        "n_estimators": [whole_number(1)],
        "max_features": [Interval(Real, 0, 1, closed="right")],
        "min_samples_leaf": [whole_number(1)],
        "monotonic_cst": ["array-like", None],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: float = 0.5,
        min_samples_leaf: int = 5,
        monotonic_cst: Any = None,
        class_weight: dict | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.monotonic_cst = monotonic_cst
        self.class_weight = class_weight
        self.random_state = random_state

    @staticmethod
    def _warm_up() -> None:
        ExtraTreesClf(1).fit([[0], [1]], [0, 1]).predict([[0]])

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees on the numeric rows `X` and the labels `y`, and return the estimator."""
        from sklearn import config_context
        from sklearn.tree import ExtraTreeClassifier

        rows, labels, weights = training_data(self, X, y, sample_weight)
        rows = np.asfortranarray(_float32(rows))
        tree = ExtraTreeClassifier(
            max_features=float(self.max_features),
            min_samples_leaf=max(self.min_samples_leaf, len(rows) // _MAX_LEAVES),
            monotonic_cst=self.monotonic_cst,
            random_state=check_random_state(self.random_state),
        )
        trees = []
        # The rows were checked above. On a small table, more checks would take longer than a tree.
        with config_context(skip_parameter_validation=True, assume_finite=True):
            for _ in range(self.n_estimators):
                check_deadline()
                trees.append(tree.fit(rows, labels, weights, check_input=False).tree_)
        self.forest_ = _flattened(trees)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the class probabilities, (rows, classes)."""
        rows = np.ascontiguousarray(_float32(prediction_data(self, X)))
        # Each class starts with a pseudo-count, so that no probability is ever exactly 0.
        votes = np.full((len(rows), len(self.classes_)), 0.1)
        for start in range(0, len(rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            add_leaf_values(rows[chunk], *self.forest_, votes[chunk])
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def dump_weights(self) -> bytes:
        """Return the trees as an npz file."""
        file = io.BytesIO()
        np.savez_compressed(file, **self.forest_._asdict())
        return file.getvalue()

    def load_weights(self, weights: bytes) -> None:
        """Restore the trees from `dump_weights`, or raise ValueError if they are damaged."""
        with np.load(io.BytesIO(weights), allow_pickle=False) as arrays:
            forest = Forest(**arrays)
        # The kernel checks no index, so a wrong one would crash the process.
        is_leaf, n_nodes = forest.features < 0, len(forest.features)
        lowest = np.where(is_leaf, 0, np.arange(n_nodes) + 1)
        limits = np.where(is_leaf, len(forest.values), n_nodes)
        is_sound = (
            ((lowest <= forest.right) & (forest.right < limits)).all()
            and ((forest.roots >= 0) & (forest.roots < n_nodes)).all()
            and forest.features.max() < self.n_features_in_
            and forest.thresholds.shape == (n_nodes,)
            and forest.values.shape[1:] == (len(self.classes_),)
        )
        if not is_sound:
            raise ValueError("its trees do not fit its columns or classes")
        self.forest_ = forest


def _float32(rows: np.ndarray) -> np.ndarray:
    return rows.clip(-1e38, 1e38).astype(np.float32)


def _flattened(trees: list[Any]) -> Forest:
    """Return scikit-learn's `Tree` objects as one `Forest`."""
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    features = np.concatenate([tree.feature for tree in trees]).clip(-1)
    right = np.concatenate([t.children_right + root for t, root in zip(trees, roots, strict=True)])
    is_leaf = features < 0
    right[is_leaf] = np.arange(is_leaf.sum())
    return Forest(
        roots.astype(np.int32),
        features.astype(np.int32),
        np.concatenate([tree.threshold for tree in trees]),
        right.astype(np.int32),
        np.concatenate([tree.value[tree.feature < 0, 0] for tree in trees]).astype(np.float32),
    )
