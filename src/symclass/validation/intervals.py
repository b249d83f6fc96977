"""95% confidence intervals for scores, which stay valid with few events and with few groups.

The intervals use each class's *effective sample size*: the number of independent, equally weighted
rows that would give the same precision. Where possible they invert a score test, as Wilson's
interval does, so that they keep some width when no mistake was observed. benchmarks/intervals.py
measures their coverage.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

from symclass.search import metrics
from symclass.search.metrics import MetricValue, Predictions, standard_error

Z = 1.959964  # the 97.5th percentile of the normal distribution
# In cross-validation each row also trains the other folds' models, so the folds' errors are
# correlated. Variances are multiplied by this to allow for that.
_CROSS_VALIDATION_DESIGN_EFFECT = 1.5
# A *unit* is a cluster, or a row if rows are independent. A class needs this many units:
_MIN_UNITS = 3  # to estimate a variance,
_MIN_UNITS_FOR_FOLDS = 5  # to have one in each fold,
_MIN_UNITS_FOR_SLOPE = 25  # and for the folds' calibration slope to apply to the saved model.
# By chance alone, the variance of five folds' means rarely exceeds its expectation by this factor.
_CHANCE_VARIANCE_RATIO = 2.4


class Estimate(NamedTuple):
    """A value with its 95% confidence interval.

    If there are too few rows for an interval, `low` and `high` span all possible values.
    """

    value: float
    low: float
    high: float

    @property
    def has_interval(self) -> bool:
        """Whether there were enough rows for an interval."""
        return np.isfinite(self.high) and (self.low, self.high) not in ((0, 1), (-1, 1))

    def __str__(self) -> str:
        if not self.has_interval:
            return f"{self.value:z.3f} (too few rows or groups for an interval)"
        return f"{self.value:z.3f} (95% interval {self.low:z.3f} to {self.high:z.3f})"


class Design(NamedTuple):
    """The sampling design of some scored rows. Each field has one entry for each row.

    In the methods, `influence` is as in `MetricValue`, and `y` holds the rows' true labels.
    """

    clusters: np.ndarray | None = None  # the group or period, or None if rows are independent
    folds: np.ndarray | None = None  # the fold, or None if one model predicted every row
    weights: np.ndarray | None = None  # sampling weights

    def subset(self, rows: np.ndarray | slice) -> "Design":
        """Return the design of some rows, given as a mask, positions or a slice."""
        return Design(*(None if field is None else field[rows] for field in self))

    @property
    def design_effect(self) -> float:
        """The factor by which cross-validation increases a variance."""
        return 1.0 if self.folds is None else _CROSS_VALIDATION_DESIGN_EFFECT

    def n_units(self, n_rows: int) -> int:
        """Return the number of clusters, or `n_rows` if rows are independent."""
        return (
            n_rows if self.clusters is None else int(np.count_nonzero(np.bincount(self.clusters)))
        )

    def n_units_of_rarest(self, y: np.ndarray) -> int:
        """Return the smallest number of units in which any one class occurs."""
        classes, counts = np.unique_counts(y)
        return min(self.subset(y == k).n_units(n) for k, n in zip(classes, counts, strict=True))

    def is_too_small(self, y: np.ndarray) -> bool:
        """Return whether one of two classes is too rare for any interval.

        Among many classes, a rare one only widens the intervals.
        """
        needed = _MIN_UNITS if self.folds is None else _MIN_UNITS_FOR_FOLDS
        return len(np.unique(y)) <= 2 and self.n_units_of_rarest(y) < needed

    def has_mixed_clusters(self, y: np.ndarray) -> bool:
        """Return whether most clusters hold every class, as the periods of a time series do."""
        n_units = self.n_units(len(y))
        has_enough = self.clusters is not None and n_units >= _MIN_UNITS_FOR_FOLDS
        return has_enough and self.n_units_of_rarest(y) > 0.75 * n_units

    def has_unstable_folds(self, y: np.ndarray) -> bool:
        """Return whether events are so few that the saved model may be unlike the folds' models."""
        is_event = y != np.bincount(y).argmax()
        n_events = is_event.sum()
        if not self.has_mixed_clusters(y):
            n_events = self.subset(is_event).n_units(n_events)
        return self.folds is not None and n_events < _MIN_UNITS_FOR_SLOPE

    def margin(self, influence: np.ndarray, max_units: float = np.inf) -> float:
        """Return the half-width of a Student's t interval.

        Its degrees of freedom are one less than the number of units, or than `max_units`.
        """
        n_units = min(self.n_units(len(influence)), max_units)
        quantile = float(stdtrit(max(n_units - 1, 1), 0.975))
        return quantile * standard_error(influence, self.clusters) * self.design_effect**0.5

    def pooled_effective_size(self, influence: np.ndarray) -> float:
        """Return the effective sample size for the mean score of the folds' models."""
        weights = metrics.normalised(self.weights, len(influence))
        # Kish's formula gives an upper bound from the rows, and a lower bound from the clusters.
        largest = smallest = 1 / np.square(weights).sum() / self.design_effect
        if self.clusters is not None:
            totals = metrics.cluster_totals(self.clusters, weights)
            smallest = 1 / np.square(totals).sum() / self.design_effect
        row_variance = (influence**2 / weights).sum()
        if row_variance < 1e-20:  # With no mistakes, nothing shows how errors are correlated.
            return smallest
        # This is below Kish's size if the mistakes fall on the heavily weighted rows.
        unclustered = min(row_variance / np.square(influence).sum() / self.design_effect, largest)
        if self.clusters is None:
            return unclustered
        clustered = row_variance * (Z / self.margin(influence)) ** 2
        return min(max(clustered, smallest * unclustered / largest), largest)

    def effective_size(self, influence: np.ndarray) -> float:
        """Return the effective sample size for the score of the saved model.

        It is below `pooled_effective_size` if the folds' models differ by more than chance.
        """
        size = self.pooled_effective_size(influence)
        row_variance = (influence**2 / metrics.normalised(self.weights, len(influence))).sum()
        if row_variance < 1e-24:
            return size
        excess = self.excess_variance(influence, row_variance / size)
        return float(1 / (1 / size + excess / row_variance))

    def excess_variance(self, influence: np.ndarray, sampling_variance: float) -> float:
        """Return the variance of a score between folds, beyond what chance would explain.

        The saved model may differ from the folds' models by as much. `sampling_variance` is that
        of the pooled score.
        """
        if self.folds is None:
            return 0
        sizes = metrics.cluster_totals(self.folds, metrics.normalised(self.weights, len(influence)))
        deviations = metrics.cluster_totals(self.folds, influence) / sizes
        between = np.square(deviations).sum() / max(len(deviations) - 1, 1)
        by_chance = _CHANCE_VARIANCE_RATIO * len(deviations) * sampling_variance
        return float(max(between - by_chance, 0))


def _score_interval(value: float, variance: Callable[[float], float]) -> Estimate:
    """Return the true values in [0, 1] that a score test would not reject, given `value`.

    `variance(true_value)` is the estimate's variance if that were the true value.
    """

    def excess_distance(true_value: float) -> float:
        return abs(value - true_value) - Z * max(variance(true_value), 0) ** 0.5

    start = min(max(value, 1e-9), 1 - 1e-9)
    low, high = (
        brentq(excess_distance, start, end) if excess_distance(end) > 0 else end
        for end in (0.0, 1.0)
    )
    return Estimate(value, min(low, value), max(high, value))


def proportion_estimate(is_true: np.ndarray, design: Design, pooled: bool = False) -> Estimate:
    """Return the proportion of True, with Wilson's interval and a continuity correction.

    With `pooled`, the interval is for the mean of the folds' models, and not for the saved model.
    """
    proportion, influence = metrics.mean(is_true, design.weights)
    if design.n_units(len(is_true)) < 2:
        return Estimate(proportion, 0.0, 1.0)
    size = design.pooled_effective_size(influence) if pooled else design.effective_size(influence)
    correction = (0.25 if design.folds is None else 0.5) / size

    def variance(p: float) -> float:
        return p * (1 - p) / size

    low = _score_interval(max(proportion - correction, 0), variance).low
    high = _score_interval(min(proportion + correction, 1), variance).high
    return Estimate(proportion, low, high)


def margins_of_sum(estimates: Any) -> np.ndarray:
    """Return the margins below and above a sum of independent estimates (Newcombe's method).

    Each estimate is a (value, low, high). Their margins are combined by squaring and adding.
    """
    table = np.array(estimates)
    return np.linalg.norm(table[:, 1:] - table[:, :1], axis=0)


def balanced_accuracy_estimate(rows: Predictions, design: Design) -> Estimate:
    """Return the balanced accuracy, with an interval that combines those of the recalls.

    A period or a fold that flags more rows gains in one recall what it loses in another. So the
    variation between clusters and between folds is measured on the mean recall, not on each recall.
    """
    y = rows.y_true
    score, influence = metrics.balanced_accuracy(rows)
    if design.is_too_small(y):
        return Estimate(score, 0.0, 1.0)
    is_mixed, is_correct = design.has_mixed_clusters(y), y == rows.predicted
    for_recalls = design._replace(clusters=None) if is_mixed else design
    recalls = [
        proportion_estimate(is_correct[y == k], for_recalls.subset(y == k), pooled=True)
        for k in np.unique(y)
    ]
    margins = margins_of_sum(recalls) / len(recalls)
    if is_mixed:  # Each cluster has a mean recall, so the clusters can be compared directly.
        margins = np.maximum(design.margin(influence), margins)
    excess = design.excess_variance(influence, (margins.mean() / Z) ** 2)
    below, above = np.hypot(margins, Z * excess**0.5).tolist()
    if design.has_unstable_folds(y):  # The saved model learns from a quarter more events.
        above *= 1.5
    return Estimate(score, max(score - below, 0.0), min(score + above, 1.0))


def auc_estimate(rows: Predictions, design: Design) -> Estimate:
    """Return the AUC, with Newcombe's score interval from Hanley and McNeil's variance.

    That variance is scaled up to DeLong's if DeLong's is larger at the observed AUC.
    """
    by_class = metrics.class_aucs(rows)
    area, influence = metrics.mean_auc(by_class)
    if design.is_too_small(rows.y_true):
        return Estimate(area, 0.0, 1.0)
    sizes = [
        [
            design.subset(side).pooled_effective_size(class_auc.influence[side])
            for side in (rows.y_true == k, rows.y_true != k)
        ]
        for k, class_auc in by_class.items()
    ]
    m, n = np.transpose(sizes)  # the effective sizes of each class, and of the rest

    def variance(a: float) -> float:
        factor = 1 + np.maximum((m + n) / 2 - 1, 0) * ((1 - a) / (2 - a) + a / (1 + a))
        return float(np.sum(a * (1 - a) * factor / (m * n)) / len(sizes) ** 2)

    delong = standard_error(influence, design.clusters) ** 2 * design.design_effect
    scale = max(delong / variance(area), 1) if 0 < area < 1 else 1
    return _score_interval(area, lambda a: scale * variance(a))


def loss_estimate(
    row_losses: Callable[[Predictions], np.ndarray],
    rows: Predictions,
    design: Design,
    largest: float,
) -> Estimate:
    """Return the mean of `row_losses(rows)`, with an interval that ends at `largest` or below.

    A few rows cause most of a loss, so the interval is symmetric on the log scale. The worst
    mistakes may not have been observed yet, so its upper end allows for one more unit whose labels
    are wrong.
    """
    loss, influence = metrics.mean(row_losses(rows), rows.weights)
    if design.is_too_small(rows.y_true):
        return Estimate(loss, 0.0, largest)
    n_rows, n_classes = rows.probabilities.shape
    margin = design.margin(influence, design.n_units_of_rarest(rows.y_true) * n_classes)
    is_true_class = np.arange(n_classes) == rows.y_true[:, None]
    likeliest_wrong = np.where(is_true_class, -1, rows.probabilities).argmax(axis=1)
    losses_if_wrong = row_losses(rows._replace(y_true=likeliest_wrong))
    unobserved = losses_if_wrong @ rows.normalised_weights**2 * n_rows / design.n_units(n_rows)
    pessimistic = loss + unobserved
    low = loss * np.exp(-margin / loss) if loss else 0.0
    high = pessimistic * np.exp(min(np.hypot(margin, Z * unobserved) / pessimistic, 1.5))
    return Estimate(loss, float(low), min(float(high), largest))


def paired_difference(first: MetricValue, second: MetricValue, design: Design) -> Estimate:
    """Return one model's score minus another's on the same rows, with a t interval."""
    value = first.value - second.value
    margin = design.margin(first.influence - second.influence)
    return Estimate(value, value - margin, value + margin)


def balanced_accuracy_difference(
    y: np.ndarray, first: np.ndarray, second: np.ndarray, design: Design
) -> Estimate:
    """Return the balanced accuracy of the labels `first`, minus that of the labels `second`.

    The variance is Agresti and Min's for paired proportions, summed over the classes.
    """
    change = (first == y).astype(int) - (second == y)
    difference, influence = metrics.macro_mean(change, y, design.weights)
    if design.is_too_small(y):
        return Estimate(difference, -1.0, 1.0)
    classes, counts = np.unique_counts(y)
    variance = 0.0
    for k, n in zip(classes, counts, strict=True):
        of_class = design.subset(y == k)
        outcomes = [change[y == k] > 0, change[y == k] < 0]
        gained, lost = n * np.average(outcomes, axis=1, weights=of_class.weights)
        if_independent = (gained + lost + 1 - (gained - lost) ** 2 / (n + 2)) / (n + 2) ** 2
        variance += if_independent * n / of_class.effective_size(influence[y == k])
    margin = Z * float(variance) ** 0.5 / len(classes)
    return Estimate(difference, max(difference - margin, -1.0), min(difference + margin, 1.0))
