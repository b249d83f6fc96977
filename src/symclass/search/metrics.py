"""Classification metrics, each with its empirical influence function.

A row's *influence* is, to first order, how much the metric would fall if the row were left out.
The sum of the squared influences estimates the metric's variance. Summing influences within groups
first gives a cluster-robust variance, and subtracting two models' influences row by row gives the
variance of a paired difference. scikit-learn's metrics give the same values, but no influences.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

_MIN_PROBABILITY = np.finfo(float).eps  # as in scikit-learn's log loss


class Predictions(NamedTuple):
    """True labels and predictions for the same rows.

    If there are probabilities, labels are encoded as column numbers of `probabilities`.
    """

    y_true: np.ndarray  # (rows,) true labels
    predicted: np.ndarray  # (rows,) predicted labels
    probabilities: Any = None  # (rows, classes), or None if only labels were predicted
    folds: np.ndarray | None = None  # (rows,) the fold whose model made each prediction
    weights: np.ndarray | None = None  # (rows,) sampling weights, on any scale

    @classmethod
    def concatenate(cls, folds: Sequence["Predictions"]) -> "Predictions":
        """Pool the predictions of several folds, and record which fold each row came from."""
        fields: list[Any] = [
            None if arrays[0] is None else np.concatenate(arrays)
            for arrays in zip(*folds, strict=True)
        ]
        numbers = np.repeat(np.arange(len(folds)), [len(fold.y_true) for fold in folds])
        return cls(*fields)._replace(folds=numbers)

    def subset(self, rows: np.ndarray | slice) -> "Predictions":
        """Return the predictions for some rows, given as a mask, positions or a slice."""
        fields: Any = (None if field is None else field[rows] for field in self)
        return Predictions(*fields)

    @property
    def normalised_weights(self) -> np.ndarray:
        """The rows' weights, scaled to sum to 1."""
        return normalised(self.weights, len(self.y_true))


class MetricValue(NamedTuple):
    """A metric's value, and each row's influence on it."""

    value: float
    influence: np.ndarray  # (rows,), with a sum of 0


Metric = Callable[[Predictions], MetricValue]


def normalised(weights: np.ndarray | None, n_rows: int) -> np.ndarray:
    """Return weights that sum to 1. If `weights` is None, all rows weigh the same."""
    return np.ones(n_rows) / n_rows if weights is None else weights / weights.sum()


def mean(values: np.ndarray, weights: np.ndarray | None = None) -> MetricValue:
    """Return the weighted mean of one value for each row."""
    value = float(np.average(values, weights=weights))
    return MetricValue(value, (values - value) * normalised(weights, len(values)))


def macro_mean(values: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> MetricValue:
    """Return the mean over the classes in `y` of each class's weighted mean of `values`."""
    y = np.unique_inverse(y).inverse_indices
    class_sizes = np.bincount(y, weights)
    row_weights = 1 if weights is None else weights
    class_means = np.bincount(y, values * row_weights) / class_sizes
    influence = (values - class_means[y]) * row_weights / (class_sizes[y] * len(class_sizes))
    return MetricValue(float(class_means.mean()), influence)


def accuracy(rows: Predictions) -> MetricValue:
    """Return the weighted proportion of correct labels."""
    return mean(rows.y_true == rows.predicted, rows.weights)


def balanced_accuracy(rows: Predictions) -> MetricValue:
    """Return the mean recall of the classes that occur.

    Unweighted recalls are added as exact fractions. In floating point, two equal scores can differ
    in the last bit, and rounding would then break a tie that should go to the earlier trial.
    """
    is_correct = rows.y_true == rows.predicted
    score = macro_mean(is_correct, rows.y_true, rows.weights)
    if rows.weights is not None:
        return score
    _, y, class_sizes = np.unique(rows.y_true, return_inverse=True, return_counts=True)
    n_correct = np.bincount(y[is_correct], minlength=len(class_sizes))
    recalls = map(Fraction, n_correct.tolist(), class_sizes.tolist())
    return score._replace(value=float(sum(recalls) / len(class_sizes)))


def log_losses(rows: Predictions) -> np.ndarray:
    """Return each row's negative log probability of its true class."""
    likelihoods = rows.probabilities[np.arange(len(rows.y_true)), rows.y_true]
    return -np.log(np.maximum(likelihoods, _MIN_PROBABILITY))


def log_loss(rows: Predictions) -> MetricValue:
    """Return the weighted mean of `log_losses`."""
    return mean(log_losses(rows), rows.weights)


def balanced_log_loss(rows: Predictions) -> MetricValue:
    """Return the log loss with every class counting equally."""
    return macro_mean(log_losses(rows), rows.y_true, rows.weights)


def d2_log_loss(rows: Predictions) -> MetricValue:
    """Return D², the fraction of the log loss of the class priors that the model removes.

    This is scikit-learn's `d2_log_loss_score`, also known as McFadden's pseudo-R².
    """
    totals = np.bincount(rows.y_true, rows.weights)
    null_loss = mean(-np.log(totals[rows.y_true] / totals.sum()), rows.weights).value
    return _d2(log_loss(rows), null_loss or 1.0)


def balanced_d2_log_loss(rows: Predictions) -> MetricValue:
    """Return D² with every class counting equally."""
    return _d2(balanced_log_loss(rows), np.log(rows.probabilities.shape[1]))


def _d2(loss: MetricValue, null_loss: float) -> MetricValue:
    return MetricValue(float(1 - loss.value / null_loss), -loss.influence / null_loss)


def squared_errors(rows: Predictions) -> np.ndarray:
    """Return each row's squared error, summed over the classes, and halved if there are two."""
    errors = rows.probabilities.copy()
    errors[np.arange(len(errors)), rows.y_true] -= 1
    return np.square(errors).sum(axis=1) / (2 if errors.shape[1] == 2 else 1)


def brier(rows: Predictions) -> MetricValue:
    """Return the Brier score, which is the weighted mean of `squared_errors`."""
    return mean(squared_errors(rows), rows.weights)


def auc(rows: Predictions) -> MetricValue:
    """Return the area under the ROC curve. For many classes it is the one-vs-rest macro average."""
    return mean_auc(class_aucs(rows))


def mean_auc(by_class: dict[int, MetricValue]) -> MetricValue:
    """Return the macro average of the result of `class_aucs`."""
    values, influences = zip(*by_class.values(), strict=True)
    return MetricValue(float(np.mean(values)), np.mean(influences, axis=0))


def class_aucs(rows: Predictions) -> dict[int, MetricValue]:
    """Return the one-vs-rest AUC of each class that occurs. Of two classes, only the second's."""
    classes = [1] if rows.probabilities.shape[1] == 2 else np.unique(rows.y_true).tolist()
    return {k: _class_auc(rows, k) for k in classes}


def _class_auc(rows: Predictions, k: int) -> MetricValue:
    """Return the AUC of class `k` against the rest, from DeLong's placement values.

    Rows are compared only within their fold. A fold with many events was predicted by a model that
    trained on few, so comparing across folds would give pure noise an AUC below one half.
    """
    is_event, scores = rows.y_true == k, rows.probabilities[:, k]
    folds = [] if rows.folds is None else [rows.folds == fold for fold in np.unique(rows.folds)]
    folds = [in_fold for in_fold in folds if 0 < is_event[in_fold].sum() < in_fold.sum()]
    weights = np.ones(len(scores)) if rows.weights is None else rows.weights / rows.weights.min()

    # A row is paired with each row of the opposite outcome. Its placement is the weighted
    # proportion of those pairs that the model orders correctly.
    placements, pair_weights = np.zeros((2, len(scores)))
    for in_fold in folds or [True]:
        events, others = in_fold & is_event, in_fold & ~is_event
        placements[events] = _proportion_below(scores[events], scores[others], weights[others])
        placements[others] = 1 - _proportion_below(scores[others], scores[events], weights[events])
        pair_weights[events] = weights[others].sum()
        pair_weights[others] = weights[events].sum()
    pair_weights *= weights
    pair_weights /= max(pair_weights[is_event].sum(), 1)
    area = float(placements[is_event] @ pair_weights[is_event]) if pair_weights.any() else 0.5
    return MetricValue(area, (placements - area) * pair_weights)


def _proportion_below(values: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted proportion of `others` below each value. A tie counts as one half."""
    order = np.argsort(others)
    others = others[order]
    cumulative = np.r_[0, weights[order].cumsum()]
    # Binary search is far quicker if the keys are sorted too.
    keys, positions = np.unique_inverse(values)
    below = cumulative[others.searchsorted(keys, "left")]
    below_or_tied = cumulative[others.searchsorted(keys, "right")]
    return (below + below_or_tied)[positions] / (2 * max(cumulative[-1], 1))


def cluster_totals(clusters: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the sum of `values` in each cluster that occurs. Clusters are numbered from 0."""
    return np.bincount(clusters, values)[np.bincount(clusters) > 0]


def standard_error(influence: np.ndarray, clusters: np.ndarray | None = None) -> float:
    """Return a metric's standard error, given each row's influence on it.

    `clusters` (rows,) numbers the sets of rows whose errors may be correlated. With it, the result
    is the cluster-robust standard error, or the one for independent rows if that is larger.
    """
    variance = np.square(influence).sum()
    if clusters is not None:
        totals = cluster_totals(clusters, influence)
        variance = max(variance, np.square(totals).sum() * len(totals) / max(len(totals) - 1, 1))
    return float(np.sqrt(variance))
