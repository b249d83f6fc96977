"""Validating a classifier's inputs, and the `Sample` of distinct, weighted rows that is fitted."""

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
    def effective_size_per_weight(self) -> float:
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


class Sample(NamedTuple):
    """The distinct training rows that have a weight."""

    X: np.ndarray  # (rows, features) float64, column-major
    y: np.ndarray  # (rows,) the encoded labels, which are positions in `classes_`
    weights: np.ndarray  # (rows,) all positive
    n_classes: int
    mean: np.ndarray  # (features,) what was subtracted from each column
    scale: np.ndarray  # (features,) what each column was then divided by
    class_sizes: np.ndarray  # (n_classes,) each class's effective sample size
    copies: np.ndarray  # (rows,) how many of the caller's rows each row stands for
    effective_size_per_weight: float  # the effective sample size of a weight of 1
    row_positions: np.ndarray  # For each of the caller's rows that has a weight, its row here.


def new_sample(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, given: Weights, standardize: bool
) -> Sample:
    """Return the sample of the rows X, with the encoded labels y. Every class must have a row.

    `weights` are the `given` weights times the class weights.
    """
    class_sizes = given.class_sizes(y)
    totals = np.array([weights, given.counts])
    if not weights.all():
        kept = weights > 0
        X, y, totals = X[kept], y[kept], totals[:, kept]
    columns, y, (weights, copies), row_positions = _merge_rows(np.ascontiguousarray(X.T), y, totals)
    mean, scale = np.zeros(len(columns)), np.ones(len(columns))
    if standardize:
        mean, scale = _standardize(columns, weights)
    return Sample(
        columns.T,
        y,
        weights,
        len(class_sizes),
        mean,
        scale,
        class_sizes,
        copies,
        given.effective_size_per_weight,
        row_positions,
    )


def _ranges(columns: np.ndarray) -> np.ndarray:
    """Return each column's range, or 1 for a constant column, in the shape (features, 1)."""
    ranges = np.ptp(columns, axis=1, keepdims=True)
    return np.where(ranges > 0, ranges, 1)


def _merge_rows(columns: np.ndarray, y: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, ...]:
    """Sort the rows, and merge equal ones by adding up their `totals`.

    `columns` and `totals` have the rows on their last axis. Returns the three arguments for the
    merged rows, and the position of each original row among them. Discrete data shrinks in this
    way. A model also no longer depends on the order of the rows, or on whether a row was given
    twice or with twice the weight.
    """
    # One sort brings equal rows together. Its key is a fixed random projection of the columns,
    # scaled so that their units do not matter.
    projection = np.random.default_rng(0).random((len(columns), 1))
    scratch = columns - columns.min(axis=1, keepdims=True)
    scratch *= projection / _ranges(columns)
    keys = scratch.sum(axis=0) + y
    order = np.argsort(keys)
    if not np.diff(keys[order]).all():
        # Only the slower, stable sort puts ties in the same order on every CPU.
        order = np.argsort(keys, kind="stable")
    columns = np.take(columns, order, axis=1, out=scratch, mode="clip")  # "clip" needs no buffer.
    y, totals = y[order], totals.take(order, axis=1)
    differs = (columns[:, 1:] != columns[:, :-1]).any(axis=0) | (y[1:] != y[:-1])
    positions = np.zeros_like(order)
    positions[order[1:]] = np.cumsum(differs)
    if differs.all():
        return columns, y, totals, positions
    firsts = np.flatnonzero(np.concatenate([[True], differs]))
    totals = np.add.reduceat(totals, firsts, axis=1)
    return columns.take(firsts, axis=1), y[firsts], totals, positions


def _standardize(columns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardise the columns in place. Return their weighted means and standard deviations."""
    weights, ranges = weights / weights.sum(), _ranges(columns)
    # When it is measured from its first row, a constant column comes out as exactly 0.
    origin = columns[:, :1].copy()
    columns -= origin
    scratch = columns * weights
    shift = scratch.sum(axis=1, keepdims=True)
    columns -= shift
    # The squares are taken in units of the range, so that they neither overflow nor underflow.
    np.multiply(columns, 1 / ranges, out=scratch)
    scratch *= scratch
    scratch *= weights
    scale = np.sqrt(scratch.sum(axis=1, keepdims=True)) * ranges
    scale[scale == 0] = 1
    columns /= scale
    return (origin + shift).ravel(), scale.ravel()
