"""What every classifier does with the arguments of `fit` and `predict`."""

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
    """The part of `training_data` that needs no rows."""
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"{type(estimator).__name__} needs two classes, but y has one class.")
    weights = check_sample_weight(sample_weight, codes, dtype=np.float64, ensure_non_negative=True)
    if estimator.class_weight is not None:
        with np.errstate(divide="ignore"):
            by_class = compute_class_weight(
                estimator.class_weight, classes=classes, y=labels, sample_weight=weights
            )
        # A class whose rows all weigh zero has an infinite "balanced" weight.
        weights = weights * np.where(weights > 0, by_class[codes], 0.0)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("Weights must be finite, not negative, and not all zero.")
    estimator.classes_ = classes
    return codes, weights


def class_ranks(ordered: Any, classes: np.ndarray, y: Any = None) -> tuple[int, ...]:
    """Each class's place from the lowest, by an estimator's `ordered`. Two classes need none."""
    if np.ndim(ordered) == 0:
        has_order = getattr(getattr(y, "dtype", None), "ordered", False)
        ordered = (y.dtype.categories if has_order else classes) if ordered else []
    order = list(ordered)
    if order and (len(set(order)) < len(order) or not set(classes) <= set(order)):
        raise ValueError(f"ordered must name each of the classes {classes.tolist()} once.")
    places = [order.index(label) for label in classes] if order and len(classes) > 2 else []
    return tuple(sorted(places).index(place) for place in places)


class Weights(NamedTuple):
    """Each is (rows,)."""

    relative: np.ndarray  # `sample_weight` on a scale of its own, times `counts`
    counts: np.ndarray

    def class_sizes(self, codes: np.ndarray) -> np.ndarray:
        """How many equally weighted rows each class is worth, by Kish's effective sample size."""
        squares = np.bincount(codes, self.relative**2 / np.where(self.counts > 0, self.counts, 1))
        sizes = np.bincount(codes, self.relative) ** 2 / np.where(squares > 0, squares, 1)
        return np.where(sizes > 0, np.maximum(sizes, 1), 0)

    @property
    def worth(self) -> float:
        """How many rows a relative weight of 1 counts for."""
        return float(
            self.class_sizes(np.zeros(len(self.counts), dtype=int))[0] / self.relative.sum()
        )


def row_weights(y: ArrayLike, sample_weight: ArrayLike | None, counts: ArrayLike | None) -> Weights:
    """Rounded to single precision, so that a constant factor leaves no trace in the last bits."""
    rows = np.asarray(y)
    weights, counts = (
        check_sample_weight(each, rows, dtype=np.float64, ensure_non_negative=True)
        for each in (sample_weight, counts)
    )
    if not (weights * counts).any():
        raise ValueError("Weights must be finite, not negative, and not all zero.")
    unit = max(weights[weights > 0].min(), weights.max() * 2.0**-60)
    return Weights((weights / unit).astype(np.float32) * counts, np.asarray(counts))


def prediction_data(estimator: Any, X: ArrayLike) -> np.ndarray:
    """Validate rows for a fitted estimator, as float64."""
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, reset=False)
