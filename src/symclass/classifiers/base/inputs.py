"""Checking and converting the arguments of `fit` and `predict`, for every classifier."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from symclass._compat import check_sample_weight


def training_data(
    estimator: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Validate the input and set `classes_`.

    Returns float64 rows, each row's position in `classes_`, and each row's weight, which
    combines `sample_weight` with the estimator's `class_weight`.
    """
    rows, labels = validate_data(estimator, X, y, dtype=np.float64)
    return rows, *training_labels(estimator, labels, sample_weight)


def training_labels(
    estimator: Any, labels: np.ndarray, sample_weight: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """Set `classes_`, and return the encoded labels and the weights, as `training_data` does."""
    check_classification_targets(labels)
    classes, y = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"{type(estimator).__name__} needs two classes, but y has one class.")
    weights = check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
    if estimator.class_weight is not None:
        by_class = _class_weights(estimator.class_weight, classes, y, weights)
        # A class whose rows all weigh zero has an infinite "balanced" weight.
        weights = weights * np.where(weights > 0, by_class[y], 0.0)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("Weights must be finite, not negative, and not all zero.")
    estimator.classes_ = classes
    return y, weights


def _class_weights(
    class_weight: Any, classes: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each class's weight. scikit-learn would look the label "1" up as the number 1."""
    if isinstance(class_weight, str):
        with np.errstate(divide="ignore"):
            return compute_class_weight(
                class_weight, classes=np.arange(len(classes)), y=y, sample_weight=weights
            )
    by_text = {str(label): weight for label, weight in class_weight.items()}
    by_class = [class_weight.get(label, by_text.get(str(label))) for label in classes.tolist()]
    unweighted = classes[[weight is None for weight in by_class]].tolist()
    if unweighted and len(classes) - len(unweighted) != len(class_weight):
        raise ValueError(f"The classes {unweighted} are not in class_weight.")
    return np.array([1.0 if weight is None else weight for weight in by_class], dtype=np.float64)


def class_ranks(ordered: Any, classes: np.ndarray, y: Any = None) -> tuple[int, ...]:
    """Return each class's rank, from 0 for the lowest, by an estimator's `ordered` parameter.

    The result is empty if the classes have no order, or if there are only two.
    """
    if np.ndim(ordered) == 0:
        has_order = getattr(getattr(y, "dtype", None), "ordered", False)
        ordered = (y.dtype.categories if has_order else classes) if ordered else []
    order, labels = list(ordered), classes.tolist()
    if order and not set(labels) <= set(order) and set(labels) <= set(range(len(order))):
        # cross_val_predict and VotingClassifier replace each label by its place when sorted.
        labels = [sorted(order)[int(label)] for label in labels]
    if order and (len(set(order)) < len(order) or not set(labels) <= set(order)):
        raise ValueError(f"ordered must name each of the classes {labels} once.")
    places = [order.index(label) for label in labels] if order and len(labels) > 2 else []
    return tuple(sorted(places).index(place) for place in places)


def lacks_fit(X: np.ndarray, y: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> bool:
    """Return whether a slope on one feature in one class would clearly lower the log loss.

    This is a score test. The gain must be far beyond chance, and at least 0.04 for each row.
    """
    weights = weights * weights.sum() / np.square(weights).sum()
    X = X / np.abs(X).max(axis=0).clip(1e-300)
    for k, p in enumerate(probabilities.T):
        curvatures = weights * p * (1 - p) + 1e-12
        centred = X - np.average(X, axis=0, weights=curvatures)
        gradients = (weights * ((y == k) - p)) @ centred
        gains = np.square(gradients) / (2 * curvatures @ np.square(centred) + 1e-12)
        if gains.max() > max(12, 0.04 * weights.sum()):
            return True
    return False


class Weights(NamedTuple):
    """The weights of a fit, before any class weights. Each array has the shape (rows,)."""

    relative: np.ndarray  # `sample_weight` divided by its smallest value, times `counts`
    counts: np.ndarray  # how many equal rows each row stands for

    def class_sizes(self, y: np.ndarray) -> np.ndarray:
        """Return Kish's effective sample size of each class, given the encoded labels."""
        squares = np.bincount(y, self.relative**2 / np.where(self.counts > 0, self.counts, 1))
        sizes = np.bincount(y, self.relative) ** 2 / np.where(squares > 0, squares, 1)
        return np.where(sizes > 0, np.maximum(sizes, 1), 0)

    @property
    def worth(self) -> float:
        """The effective sample size of a relative weight of 1."""
        [size] = self.class_sizes(np.zeros(len(self.counts), dtype=int))
        return float(size / self.relative.sum())


def row_weights(y: ArrayLike, sample_weight: ArrayLike | None, counts: ArrayLike | None) -> Weights:
    """Return the checked weights of a fit.

    BaggingClassifier passes a resample as a `sample_weight` of whole numbers that add up to no more
    than the number of rows. Such weights are taken as counts. Any others are rounded to single
    precision, so that a constant factor leaves no trace in the last bits.
    """
    rows = np.asarray(y)
    weights, counts = (
        check_sample_weight(values, rows, dtype=np.float64, ensure_non_negative=True)
        for values in (sample_weight, counts)
    )
    if not (weights * counts).any():
        raise ValueError("Weights must be finite, not negative, and not all zero.")
    if weights.sum() <= len(weights) and not (weights % 1).any():
        weights, counts = np.ones(len(weights)), weights * counts
    unit = max(weights[weights > 0].min(), weights.max() * 2.0**-60)
    return Weights((weights / unit).astype(np.float32) * counts, np.asarray(counts))


def prediction_data(estimator: Any, X: ArrayLike) -> np.ndarray:
    """Validate rows for a fitted estimator, as float64."""
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, reset=False)
