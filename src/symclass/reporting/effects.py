"""The numbers of the effects table: each column's importance, partial dependence and odds ratios.

Importance and partial dependence are measured on a sample of the training rows.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from symclass.formulas import Formula
from symclass.formulas.algebra import as_additive
from symclass.reporting.words import listing
from symclass.tables.display import inner_range, shareable_values, shown
from symclass.tables.parsers import Column
from symclass.tables.parsers.arrays import missing_mask

Cells = Mapping[str, np.ndarray]  # the values of columns, by name
Contrast = tuple[str, np.ndarray]  # a comparison of two values, and the change in each term

_N_SAMPLE_ROWS = 2000
_N_BACKGROUND_ROWS = 48  # over which the effect of a column with interactions is averaged
_MAX_DISCRETE_VALUES = 8  # A numeric column with no more values than this is shown value by value.
_DAYS = {"year": 365.25, "30 days": 30.0, "week": 7.0, "day": 1.0, "hour": 1 / 24}


class ValueGrid(NamedTuple):
    """The values of a column at which its effect is shown."""

    values: np.ndarray
    weights: np.ndarray  # the proportion of rows at or near each value
    continuous: bool
    has_missing: bool  # If so, the last value is the missing value.

    @property
    def n_present(self) -> int:
        """The number of values, not counting the missing value."""
        return len(self.values) - self.has_missing


def _is_known(column: Column, cells: np.ndarray) -> np.ndarray:
    """Return which cells are neither missing nor a missing-value code."""
    is_known = ~missing_mask(cells)
    return is_known & ~np.isin(cells, column.codes) if column.codes else is_known


def column_grid(
    column: Column, cells: np.ndarray, n_points: int = 120, groups: np.ndarray | None = None
) -> ValueGrid:
    """Return the values at which to show a column's effect.

    A continuous column gets `n_points` even steps over the middle 98% of its rows. A category gets
    its values from the commonest, and a discrete number gets its values in order. Rare values are
    left out, because they could identify a person.
    """
    is_known = _is_known(column, cells)
    known = cells[is_known]
    groups = None if groups is None else groups[is_known]
    is_numeric = column.kind != "category" and len(known) > 0
    low, high = inner_range(column, known, 0.01, groups) if is_numeric else (0, 0)
    continuous = low < high and len(pd.unique(known)) > _MAX_DISCRETE_VALUES
    if continuous:
        values = np.linspace(low, high, n_points)
        nearest = np.searchsorted((values[1:] + values[:-1]) / 2, known)
        counts = np.bincount(nearest, minlength=n_points)
    else:
        by_value = shareable_values(known, groups)
        if is_numeric:
            by_value = by_value.sort_index() if len(by_value) else pd.Series({low: len(known)})
        values, counts = by_value.index.to_numpy(dtype=cells.dtype), by_value.to_numpy()
    missing = cells[missing_mask(cells)]
    if len(missing):
        values, counts = np.append(values, missing[:1]), np.append(counts, len(missing))
    return ValueGrid(values, counts / len(cells), continuous, len(missing) > 0)


def value_name(column: Column, value: Any, distance: float = 0) -> str:
    """Return a value as text, with enough digits to tell it from a value `distance` away."""
    if value == "" or pd.isna(value):
        return "missing"
    if column.kind in ("category", "boolean", "date") or not value:
        return shown(column, value)
    magnitude = math.floor(math.log10(abs(value)))
    digits = 3 + max(0, magnitude - math.floor(math.log10(distance))) if distance else 6
    # Nine digits write a number below a billion without an exponent, which is easier to read.
    return shown(column, float(f"{value:.{digits}g}"), max(digits, 9))


def sample_rows(cells: Cells, names: Iterable[str], weights: np.ndarray | None = None) -> Cells:
    """Return the named columns of a fixed-size random sample. A small table is used repeatedly."""
    rng, n_rows = np.random.default_rng(0), len(next(iter(cells.values())))
    shuffles = [rng.permutation(n_rows) for _ in range(math.ceil(_N_SAMPLE_ROWS / n_rows))]
    rows = np.concatenate(shuffles)[:_N_SAMPLE_ROWS]
    if weights is not None:
        rows = rng.choice(n_rows, _N_SAMPLE_ROWS, p=weights / weights.sum())
    return {name: cells[name][rows] for name in names}


class Effects:
    """The effects of a formula's columns, which are given by their positions in the formula.

    The last axis of an effect has one *output* for two classes, the log odds of `positive`.
    Otherwise it has one output for each class: that class's score minus the mean score of all
    classes, or simply its score in a one-vs-rest model.

    Attributes
    ----------
    coefficients : ndarray of shape (terms, outputs)
        The terms' coefficients in those outputs.
    printed, intercepts : ndarray of shape (terms, outputs) and (outputs,)
        The coefficients and intercepts as `describe` prints them, against a reference class.
    """

    def __init__(self, formula: Formula, sample: Cells, positive: int | None) -> None:
        self.formula = model = as_additive(formula)
        self.sample = sample
        self.is_one_vs_rest = model.link.name == "one_vs_rest"
        self.coefficients = self.printed = model.coefficients @ model.loadings
        self.intercepts = model.intercepts @ model.loadings + (model.link.offsets or 0)
        if positive is not None:
            self.coefficients = self.printed = model.against_the_rest()[:, [positive]]
            self.intercepts = self.intercepts[[positive]] - self.intercepts[1 - positive]
        elif not self.is_one_vs_rest:
            self.coefficients = self.printed - self.printed.mean(axis=1, keepdims=True)
            if not model.evolved:
                table = model.against_reference()[1]
                self.intercepts, self.printed = table[0], table[1:]

    def terms_using(self, *columns: int) -> list[int]:
        """Return the terms that use all of these columns."""
        groups = self.formula.groups.items()
        return [term for used, terms in groups if {*columns} <= {*used} for term in terms]

    def _sum(self, terms: list[int], cells: Cells) -> np.ndarray:
        """Return the contribution of some terms, (rows, outputs)."""
        return self.formula.term_values(cells, terms) @ self.coefficients[terms]

    def importance(self, columns: Sequence[int], terms: list[int]) -> float:
        """Return the mean absolute change in `terms` when `columns` are permuted between rows.

        The sample's rows are in random order, so shifting them by one is a random permutation.
        """
        names = [self.formula.columns[j] for j in columns]
        permuted = {**self.sample, **{name: np.roll(self.sample[name], 1) for name in names}}
        return float(np.abs(self._sum(terms, permuted) - self._sum(terms, self.sample)).mean())

    def curve(self, j: int, grid: ValueGrid) -> np.ndarray:
        """Return column j's partial dependence, (values, outputs), centred on the average row."""
        terms, names, n_values = self.terms_using(j), self.formula.columns, len(grid.values)
        used = {names[i] for term in terms for i in self.formula.term_columns[term]}
        n_rows = _N_BACKGROUND_ROWS if len(used) > 1 else 1
        cells = {name: np.tile(self.sample[name][:n_rows], n_values) for name in used}
        cells[names[j]] = np.repeat(grid.values, n_rows)
        curve = self._sum(terms, cells).reshape(n_values, n_rows, -1).mean(axis=1)
        # The weights may sum to less than 1, as the grid omits rare values and missing-value codes.
        return curve - np.average(curve, axis=0, weights=grid.weights)

    def surface(self, pair: tuple[int, ...], across: ValueGrid, down: ValueGrid) -> np.ndarray:
        """Return the centred sum of two columns' interaction terms, (down, across, outputs)."""
        first, second = (self.formula.columns[j] for j in pair)
        height, width = len(down.values), len(across.values)
        cells = {first: np.tile(across.values, height), second: np.repeat(down.values, width)}
        terms = self.formula.groups[pair]
        centre = self._sum(terms, self.sample).mean(axis=0)
        return (self._sum(terms, cells) - centre).reshape(height, width, -1)

    def contrasts(self, j: int, column: Column, grid: ValueGrid) -> list[Contrast]:
        """Return the comparisons of column j's values for which to give odds ratios.

        A column with interactions has none, as its odds ratios would depend on other columns.
        """
        formula, terms, cells = self.formula, self.terms_using(j), self.sample[column.name]
        known = cells[_is_known(column, cells)]
        if terms != formula.groups.get((j,)) or not len(known):
            return []

        def terms_at(*values: Any) -> np.ndarray:
            table = np.zeros((len(values), len(formula.terms)))
            one_column = {column.name: np.array(values, dtype=grid.values.dtype)}
            table[:, terms] = formula.term_values(one_column, terms)
            return table

        on_grid = terms_at(*grid.values)
        if column.kind in ("category", "boolean"):
            return _category_contrasts(column, grid, on_grid)
        pairs = _numbers_to_compare(column, known, grid, on_grid @ self.coefficients)
        operators = [formula.nodes[formula.terms[term]].name for term in terms]
        if grid.has_missing and "is_missing" in operators:
            median = np.quantile(known, 0.5, method="lower")
            pairs.append((f"missing vs {value_name(column, median)}", median, np.nan))
        changes = [(text, np.subtract(*terms_at(value, base))) for text, base, value in pairs]
        return [(text, change) for text, change in changes if change.any()]


def _category_contrasts(column: Column, grid: ValueGrid, on_grid: np.ndarray) -> list[Contrast]:
    """Pool the categories that have the same terms, and compare each pool with the commonest."""
    pools = defaultdict(list)
    for level, term_values in enumerate(on_grid):
        pools[term_values.tobytes()].append(level)
    reference, *others = sorted(pools.values(), key=lambda levels: -grid.weights[levels].sum())

    def names(levels: list[int]) -> str:
        return listing([value_name(column, value) for value in grid.values[levels]], 3)

    against = names(reference) if len(reference) <= 2 else "the rest"
    return [
        (f"{names(levels)} vs {against}", on_grid[levels[0]] - on_grid[reference[0]])
        for levels in others
    ]


def _numbers_to_compare(
    column: Column, known: np.ndarray, grid: ValueGrid, effect: np.ndarray
) -> list[tuple[str, float, float]]:
    """Return at most one (text, reference value, other value) that summarises a numeric column.

    If `effect` (values, outputs) is linear, the values are a round step apart. Otherwise they are
    the 10th and 90th percentiles. If the effect changes direction between those, there is no
    comparison, because a single odds ratio would hide the turn.
    """
    x = grid.values[: grid.n_present]
    if len(x) < 2:  # The column is constant, or its other values are too rare to be shown.
        return []
    # The sample repeats rows and ignores groups, so its percentiles could be one person's values.
    # The ends of the grid reveal no one's value, so the percentiles are clipped to them.
    low, high = np.clip(inner_range(column, known, 0.1), x[0], x[-1]).tolist()
    if low >= high:
        low, high = x[0], x[-1]
    slopes = np.diff(effect[: len(x)], axis=0) / np.diff(x)[:, None]
    noise = 1e-6 * np.abs(slopes).max()
    between = slopes[(x[1:] > low) & (x[:-1] < high)]
    if ((between > noise).any(axis=0) & (between < -noise).any(axis=0)).any():
        return []
    span = high - low
    if len(x) <= 2 or not np.allclose(slopes, slopes[0], rtol=0, atol=noise):
        return [(f"{value_name(column, high, span)} vs {value_name(column, low, span)}", low, high)]
    if column.kind == "date":
        period = next((name for name, days in _DAYS.items() if days < span), "hour")
        return [(f"per {period}", low, low + _DAYS[period])]
    step = 10.0 ** math.floor(math.log10(span))
    if not (known % 1).any():
        step = max(step, 1.0)
    return [(f"per {value_name(column, step)}", low, low + step)]


class OddsRatioIntervals:
    """Wald intervals for the odds ratios of a logistic regression whose terms are taken as given.

    The covariance is the inverse of the Fisher information. With groups or weights it is the
    sandwich estimate, in which a group counts as one observation.

    Parameters
    ----------
    X : ndarray of shape (rows, terms)
        The values of the terms.
    probabilities : ndarray of shape (rows, classes)
        The model's predictions.
    ranks : ndarray of shape (classes,)
        Each class's logit is its rank times the shared score, plus an intercept.
    y, groups, weights : ndarray of shape (rows,)
        The encoded labels, and optionally the groups and weights.
    """

    def __init__(
        self,
        X: np.ndarray,
        probabilities: np.ndarray,
        ranks: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray | None,
        weights: np.ndarray | None,
    ) -> None:
        self._scale = np.ptp(X, axis=0)
        self._scale[self._scale == 0] = 1
        self._n_intercepts = len(ranks) - 1
        X = (X - X.mean(axis=0)) / self._scale
        row_weights = 1 if weights is None else weights[:, None]

        def gradients(classes: Any) -> np.ndarray:
            """Return each row's gradient of the log probability of a class, (rows, parameters)."""
            errors = np.eye(len(ranks))[classes] - probabilities
            return np.column_stack([errors[:, 1:], X * (errors @ ranks)[:, None]])

        information: Any = 0
        for k in range(len(ranks)):
            gradient = gradients(k)
            information += gradient.T @ (gradient * (row_weights * probabilities[:, [k]]))
        self._covariance = np.linalg.pinv(information, rtol=1e-11, hermitian=True)
        self._projection = self._covariance @ information  # onto the estimable contrasts
        self._quantile = stats.norm.ppf(0.975)
        if groups is not None or weights is not None:
            from statsmodels.stats.sandwich_covariance import cov_cluster

            units = np.arange(len(y)) if groups is None else np.unique_inverse(groups)[1]
            self._covariance = cov_cluster((gradients(y) * row_weights, self._covariance), units)
            self._quantile = stats.t.ppf(0.975, units.max())

    def margin(self, change: np.ndarray) -> float | None:
        """Return half the 95% interval of the log odds ratio for this change in the terms.

        The result is None if the ratio is not estimable, because terms are collinear.
        """
        contrast = np.append(np.zeros(self._n_intercepts), change / self._scale)
        residual = np.linalg.norm(self._projection @ contrast - contrast)
        if residual > 1e-4 * np.linalg.norm(contrast):
            return None
        return self._quantile * max(contrast @ self._covariance @ contrast, 0) ** 0.5
