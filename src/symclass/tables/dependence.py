"""Measure whether rows that are equal, or close, in one column resemble each other otherwise.

Rows of one subject share their label and their other predictors, which the intraclass correlation
measures. Neighbours in a time series do too, which the lag-1 autocorrelation measures. An ordinary
predictor also makes rows resemble each other, but along a smooth trend, so the trend is removed
first. `benchmarks/dependence.py` measures both error rates of the rule that `roles` builds on this.
"""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from symclass.tables.dataset import Values
from symclass.tables.parsers import Column
from symclass.tables.parsers.arrays import missing_mask

SIGNIFICANT = 3.5  # A z-score must exceed this. Many columns are tested, so 2 would be too low.
_MAX_PREDICTORS = 40  # Rows are compared in at most this many predictors.
_MAX_CLASSES = 5  # The indicators of this many commonest classes stand for the label.
_DEGREE = 6  # A polynomial trend of this degree can follow a narrow peak.
_STEPS = 2  # A trend with this many steps can follow a band.


class Resemblance(NamedTuple):
    """How alike some pairs of rows are, in each of several variables. Both are (variables,)."""

    correlation: np.ndarray  # a covariance, divided by the variable's variance over rows
    z: np.ndarray  # its z-score under independence

    @property
    def significant(self) -> np.ndarray:
        """The correlations, with 0 for those that chance explains."""
        return np.where(self.z > SIGNIFICANT, self.correlation.clip(0, 1), 0)

    @property
    def largest(self) -> float:
        return float(self.significant.max(initial=0))


class Measurements:
    """A table's label and predictors, as the variables in which rows may resemble each other."""

    def __init__(self, values: Values, y: np.ndarray) -> None:
        self.y = y
        self._values = values

    @cached_property
    def label(self) -> np.ndarray:
        """Indicators of the commonest classes, (rows, classes). Two classes need only one."""
        counts = np.bincount(self.y)
        commonest = np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else _MAX_CLASSES]
        return (self.y[:, None] == commonest).astype(np.float64)

    @cached_property
    def _ranks(self) -> dict[str, np.ndarray]:
        """Each predictor's ranks, less their mean in the row's class. Ranks resist outliers."""
        names = list(self._values)
        ranks = {}
        for name in names[:: 1 + len(names) // (_MAX_PREDICTORS + 1)]:
            rank = pd.Series(_percentile_ranks(self._values[name]))
            ranks[name] = (rank - rank.groupby(self.y).transform("mean")).fillna(0).to_numpy()
        return ranks

    def predictors_but(self, name: str) -> np.ndarray:
        """Return the other predictors, (rows, predictors)."""
        others = [ranks for other, ranks in self._ranks.items() if other != name]
        return np.array(others).reshape(-1, len(self.y)).T  # Each column is contiguous.


class ColumnEvidence:
    """What one column shows about the dependence of rows. Rows where it is missing are left out.

    Each distinct value is a *level*. `distinct` has the levels in order, and `sizes` their numbers
    of rows. The methods named `..._among_equals` return an intraclass correlation, and those named
    `..._among_neighbours` a lag-1 autocorrelation.
    """

    def __init__(self, column: Column, values: np.ndarray, variables: Measurements) -> None:
        self.column = column
        self._variables = variables
        self.filled = ~missing_mask(values)
        self._is_ordered = column.kind != "category"
        # Each row's level: the position of its value among the sorted, distinct ones.
        self._levels, self.distinct = pd.factorize(values[self.filled], sort=True)
        self.sizes = np.bincount(self._levels)

    @property
    def rows_per_value(self) -> float:
        """The number of rows that share a typical row's value."""
        return float(np.median(self.sizes[self._levels]))

    @property
    def repeated_proportion(self) -> float:
        """The proportion of rows whose value is repeated, with the weights of `_weights`."""
        return float(_weights(self.sizes)[self.sizes > 1].sum() / max(self.sizes.sum(), 1))

    @cached_property
    def _label(self) -> "_LevelMeans":
        return _LevelMeans(self._variables.label[self.filled], self._levels, self.sizes)

    @cached_property
    def _predictors(self) -> "_LevelMeans":
        others = self._variables.predictors_but(self.column.name)
        rows = slice(None) if self.filled.all() else self.filled  # A slice makes no copy.
        return _LevelMeans(others[rows], self._levels, self.sizes)

    def label_among_equals(self, beyond_trend: bool = False) -> Resemblance:
        return self._label.intraclass(beyond_trend and self._is_ordered)

    def label_among_neighbours(self, beyond_trend: bool = False) -> Resemblance:
        return self._label.serial(beyond_trend)

    def predictors_among_equals(self) -> Resemblance:
        return self._predictors.intraclass(self._is_ordered)

    def predictors_among_neighbours(self, beyond_trend: bool = True) -> Resemblance:
        return self._predictors.serial(beyond_trend)

    @property
    def label_has_trend(self) -> bool:
        """Whether a cubic in the column's rank explains the label, at about the 0.1% level."""
        means = self._label.means - self._label.means.mean(axis=0)
        fitted = _polynomial_fit(means, np.ones(len(means)), 3)
        chi_square = np.square(fitted).sum(axis=0) / np.maximum(means.var(axis=0), 1e-12)
        return bool(chi_square.max() > 16)

    @property
    def label_jumps(self) -> bool:
        """Whether one step explains the label better than a cubic, as in two joined files."""
        means, weights = self._label.means, np.ones(len(self.sizes))
        stepped = sum(np.square(_step_residuals(column, weights, 1)).sum() for column in means.T)
        return bool(stepped < np.square(means - _polynomial_fit(means, weights, 3)).sum())

    @property
    def is_sorted_by_label(self) -> bool:
        """Whether each class has its own stretch of the column, as in a file sorted by class."""
        y = self._variables.y[self.filled]
        n_classes = y.max() + 1
        in_order = np.sort(self._levels * n_classes + y) % n_classes  # by level, and then by class
        return bool(0 < np.count_nonzero(np.diff(in_order)) < np.count_nonzero(np.bincount(y)))


class _LevelMeans:
    """The means of some standardised variables, (rows, variables), within each level."""

    def __init__(self, variables: np.ndarray, levels: np.ndarray, sizes: np.ndarray) -> None:
        deviation = variables.std(axis=0)
        rows = (variables - variables.mean(axis=0)) / np.where(deviation > 1e-9, deviation, np.inf)
        self._sizes = sizes[:, None]  # (levels, 1)
        self._weights = _weights(sizes)
        sums = np.zeros((2, len(sizes), rows.shape[1]))
        for j, values in enumerate(rows.T):
            sums[:, :, j] = np.bincount(levels, values), np.bincount(levels, values**2)
        self.means = sums[0] / self._sizes  # (levels, variables)
        self._within = sums[1] - self._sizes * self.means**2  # each level's sum of squares
        self.means -= self._weights @ self.means / max(self._weights.sum(), 1)

    @cached_property
    def _residuals(self) -> np.ndarray:
        """Each level's means, minus the best trend across levels: polynomial, steps or isotonic."""
        from scipy.optimize import isotonic_regression

        weights = self._weights
        degree = 3 if len(weights) < 30 else _DEGREE
        residuals = self.means - _polynomial_fit(self.means, weights, degree)
        for j, means in enumerate(self.means.T):
            stepped = _step_residuals(means, weights)
            if degree == _DEGREE:  # There are enough levels for steps and a curve together.
                stepped -= _polynomial_fit(stepped, weights, degree)
            monotone = [
                means - isotonic_regression(means, weights=weights, increasing=rising).x
                for rising in (True, False)
            ]
            candidates = [residuals[:, j], stepped, *monotone]
            residuals[:, j] = min(candidates, key=lambda rest: weights @ rest**2)
        return residuals

    def intraclass(self, beyond_trend: bool) -> Resemblance:
        """Return each variable's intraclass correlation, and its z-score against independent rows.

        A level is one value of the candidate grouping column, such as one patient. The variables
        are standardised, so the correlation is the mean product of a variable's values in two rows
        of the same level.

        Under a smooth trend, rows of adjacent levels would be just as alike. So `beyond_trend`
        subtracts the same mean product for rows of adjacent levels.
        """
        repeated = self._sizes[:, 0] > 1
        sizes, within = self._sizes[repeated], self._within[repeated]
        weights = self._weights[repeated] / self._weights[repeated].sum()
        noise = within / (sizes * (sizes - 1))  # what the rows' own variance adds to a squared mean
        means = self.means[repeated]
        covariance = weights @ (means**2 - noise)
        # A rare class has little variance among a few rows, which must not look like certainty.
        variance = np.maximum(weights @ (means**2 + within / sizes), 0.25)
        if beyond_trend:
            padded = np.pad(self.means, ((1, 1), (0, 0)), mode="reflect")
            adjacent = weights @ (means * (padded[:-2] + padded[2:])[repeated] / 2)
            residual = weights @ (self._residuals[repeated] ** 2 - noise)
            covariance = np.minimum(covariance - adjacent.clip(0), residual)
        error = variance * np.sqrt(weights**2 @ (2 / (sizes * (sizes - 1))))
        return Resemblance(covariance / np.maximum(variance, 1), covariance / error)

    def serial(self, beyond_trend: bool) -> Resemblance:
        """Return the lag-1 autocovariance, which is the mean product of rows of adjacent levels."""
        series = self._residuals if beyond_trend else self.means
        weights = np.sqrt(self._weights[1:] * self._weights[:-1])[:, None]
        products = weights / weights.sum() * series[1:] * series[:-1]
        # This standard error allows for levels of unequal sizes, and for rare classes.
        variance = np.average(series**2, axis=0, weights=self._weights)
        error = np.maximum(
            np.sqrt(np.square(products).sum(axis=0)), variance / np.sqrt(len(series))
        )
        return Resemblance(products.sum(axis=0), products.sum(axis=0) / (error + 1e-9))


def _percentile_ranks(values: np.ndarray) -> np.ndarray:
    """Return `pd.Series(values).rank(pct=True)`, but sort only the distinct values."""
    levels, _ = pd.factorize(values, sort=True)  # NaN gets the level -1.
    sizes = np.bincount(levels + 1)[1:]
    ranks = (sizes.cumsum() - (sizes - 1) / 2) / sizes.sum()
    return np.append(ranks, np.nan)[levels]


def _weights(sizes: np.ndarray) -> np.ndarray:
    """Return each level's number of rows, capped so that one common value does not dominate."""
    return np.minimum(sizes, 3 * np.median(sizes) + 20) if len(sizes) else np.zeros(0)


def _polynomial_fit(means: np.ndarray, weights: np.ndarray, degree: int) -> np.ndarray:
    """Return the weighted least-squares fit of a polynomial in the rank, (levels, variables)."""
    ranks = (weights.cumsum() - weights / 2) / weights.sum()
    basis = np.polynomial.legendre.legvander(2 * ranks - 1, degree)
    weighted = basis.T * weights
    return basis @ np.linalg.lstsq(weighted @ basis, weighted @ means, rcond=None)[0]


def _step_residuals(means: np.ndarray, weights: np.ndarray, n_steps: int = _STEPS) -> np.ndarray:
    """Return the residuals of a step function that is fitted greedily to the means, (levels,)."""
    residuals = means - np.average(means, weights=weights)
    edges = [0, len(means)]
    for _ in range(n_steps):
        gains = np.zeros(len(means))
        for start, end in pairwise(edges):
            left = weights[start:end].cumsum()
            sums = (weights * residuals)[start : end - 1].cumsum()
            gains[start + 1 : end] = sums**2 * left[-1] / (left[:-1] * (left[-1] - left[:-1]))
        edges = sorted({*edges, int(gains.argmax())})
        for start, end in pairwise(edges):
            residuals[start:end] -= np.average(residuals[start:end], weights=weights[start:end])
    return residuals
