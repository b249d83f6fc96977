"""Encode parsed columns as numbers, with medians and categories from the training rows.

A number is imputed with its median, and a category is one-hot encoded. Each resulting feature has
`values`, which computes it, and `node`, which writes it into a formula's graph.
"""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symclass.tables.parsers import Column
from symclass.tables.parsers.arrays import coalesce, in_set, is_code, is_missing, is_other
from symclass.tables.spellings import MIN_ROWS

Frequencies = dict[str, float]  # each known category's proportion of the rows; "" is "missing"

MAX_CATEGORIES = 30  # At most this many of a column's categories get an indicator each.
_MIN_OTHER_ROWS = 10  # Rare categories get one indicator together if they have this many rows.
_MIN_COLUMNS_KEPT = 1000  # `screened` keeps at least this many numeric columns.
_DRAWS = 32  # An unknown category is averaged over this many draws of known ones.


class Number(NamedTuple):
    """The feature (clip(column, low, high) - origin) * factor.

    Missing values and missing-value `codes` are first replaced with `fill`.
    """

    column: int
    fill: float | None  # the imputed value, or None if the model takes no missing values
    low: float = -math.inf
    high: float = math.inf
    origin: float = 0.0
    factor: float = 1.0
    binary: bool = False  # whether it may be taken to hold only 0 and 1
    direction: int = 0  # a monotonic constraint: 1 or -1
    codes: tuple[float, ...] = ()

    @property
    def n_nodes(self) -> int:
        n_limits = math.isfinite(self.low) + math.isfinite(self.high)
        return 2 + n_limits if n_limits else 1

    def values(self, cells: np.ndarray) -> np.ndarray:
        filled = coalesce(cells, self.fill or 0.0, self.codes)
        return (filled.clip(self.low, self.high) - self.origin) * self.factor

    def node(self, graph: Any) -> int:
        """Add the feature to a `Graph`, and return its position."""
        node = graph.column(self.column, codes=self.codes)
        if self.fill is not None:
            node = graph.coalesce(node, self.fill)
        limits = [graph.constant(limit) for limit in (self.low, self.high) if math.isfinite(limit)]
        if limits:
            name = "clip" if len(limits) == 2 else "min" if math.isfinite(self.high) else "max"
            node = graph.apply(name, node, *limits)
        shifted = graph.apply("sub", node, graph.constant(self.origin))
        return int(graph.apply("mul", graph.constant(self.factor), shifted))


class Indicator(NamedTuple):
    """1 where a column's cell is missing, holds a missing-value code, or is an unknown category."""

    column: int
    test: str = "is_missing"  # or "is_code" or "is_other"
    code: float = 0
    frequencies: Frequencies | None = None
    direction: int = 0  # It has no monotonic constraint, as such a cell is neither high nor low.

    @property
    def n_nodes(self) -> int:
        return 1

    def values(self, cells: np.ndarray) -> np.ndarray:
        if self.test == "is_code":
            return is_code(cells, self.code)
        return (is_other if self.test == "is_other" else is_missing)(cells, self.frequencies or {})

    def node(self, graph: Any) -> int:
        column = graph.column(self.column, frequencies=self.frequencies)
        return int(graph.indicator(self.test, column, self.code))


class Members(NamedTuple):
    """1 where the column's category is one of `members`. An unknown category gets the mean."""

    column: int
    members: tuple[str, ...]
    n_levels: int = 1  # how many of the column's categories have an indicator
    direction: int = 0
    frequencies: Frequencies | None = None

    @property
    def n_nodes(self) -> int:
        return len(self.members)

    def values(self, cells: np.ndarray) -> np.ndarray:
        return in_set(cells, self.members, self.frequencies)

    def node(self, graph: Any) -> int:
        column = graph.column(self.column, frequencies=self.frequencies)
        return int(graph.in_set(column, self.members))


Feature = Number | Indicator | Members


def encode(
    j: int,
    column: Column,
    cells: np.ndarray,
    direction: int = 0,
    counts: np.ndarray | None = None,
) -> list[Feature]:
    """Return the features of the column at position j, given its training values.

    `direction` is a monotonic constraint: 1, -1 or 0. `counts` are positive frequency weights. An
    indicator needs five rows, because with fewer it would only add noise to a formula.
    """
    counts = np.ones(len(cells)) if counts is None else counts / min(counts.min(), 1)
    if column.kind == "category":
        return _encode_categories(j, column, cells, direction, counts)
    indicators = [Indicator(j, "is_code", code) for code in column.codes] + [Indicator(j)]
    masks = [indicator.values(cells) > 0 for indicator in indicators]
    filled = ~np.logical_or.reduce(masks)
    if not filled.any():
        return []
    positions, distinct = pd.factorize(cells[filled], sort=True)
    cumulative = np.bincount(positions, counts[filled]).cumsum()
    # The lower median is a value that occurs, so a boolean is never imputed as 0.5.
    median = float(distinct[cumulative.searchsorted(cumulative[-1] / 2)])
    features: list[Feature] = [Number(j, median, direction=direction, codes=column.codes)]
    pairs = zip(indicators, masks, strict=True)
    return features + [indicator for indicator, mask in pairs if counts[mask].sum() >= MIN_ROWS]


def _encode_categories(
    j: int, column: Column, cells: np.ndarray, direction: int, counts: np.ndarray
) -> list[Feature]:
    positions, distinct = pd.factorize(cells, sort=True)
    sizes = dict(zip(distinct, np.bincount(positions, counts).tolist(), strict=True))
    n_missing = sizes.pop("", 0)
    allowed = set(column.categories)
    known = {name: size for name, size in sizes.items() if name in allowed and size >= 2}
    if column.ordered:
        known = {name: sizes.get(name, 0) for name in column.categories}
    n_other = sum(sizes.values()) - sum(known.values())
    levels = sorted(sorted(known, key=lambda name: -known[name])[:MAX_CATEGORIES])
    if n_missing >= MIN_ROWS:
        known[""] = n_missing
    total = sum(known.values())
    if not total:
        return []
    frequencies = {name: round(size / total, 4) for name, size in known.items()}

    features: list[Feature]
    if column.ordered:  # Each feature is a step up to one level, so one sign keeps the order.
        steps = (column.categories[k:] for k in range(1, len(column.categories)))
        features = [Members(j, step, 1, direction, frequencies) for step in steps]
    else:
        if len(levels) == len(known) <= 2:
            levels = levels[1:]  # Of two categories, one indicator tells both.
        features = [Members(j, (name,), len(levels), 0, frequencies) for name in levels]
    if "" in known:
        features.append(Indicator(j, frequencies=frequencies))
    if n_other >= _MIN_OTHER_ROWS:
        features.append(Indicator(j, "is_other", frequencies=frequencies))
    return features


def feature_matrix(features: Sequence[Any], columns: Sequence[np.ndarray]) -> np.ndarray:
    """Return the features' values, (rows, features), as finite float64."""
    matrix = np.empty((len(columns[0]), len(features)))
    for j, numbered in groupby(enumerate(features), lambda pair: pair[1].column):
        cells, rows = columns[j], slice(None)
        if cells.dtype == object:  # Comparing text is slow, so compare each text once.
            rows, cells = pd.factorize(cells)
        for position, feature in numbered:
            matrix[:, position] = feature.values(cells)[rows]
    return matrix


def frequencies_of(features: Sequence[Feature]) -> dict[int, Frequencies]:
    """Return the known categories of each column that has any, by the column's position."""
    return {
        feature.column: feature.frequencies
        for feature in features
        if not isinstance(feature, Number) and feature.frequencies
    }


def feature_record(feature: Feature) -> dict[str, Any]:
    """Return one of `encode`'s features as plain data, without its frequencies and codes."""
    keys = ("column", "fill", "members", "test", "code")
    return {key: value for key, value in feature._asdict().items() if key in keys}


def feature_from_record(
    record: dict[str, Any], frequencies: Frequencies, codes: tuple[float, ...]
) -> Feature:
    """Undo `feature_record`, given the frequencies and the codes of the feature's column."""
    if "members" in record:
        return Members(record["column"], tuple(record["members"]), frequencies=frequencies)
    if "fill" in record:
        return Number(record["column"], record["fill"], codes=codes)
    return Indicator(**record, frequencies=frequencies)


def averaged_over_unknown(
    probabilities: np.ndarray,
    predict_proba: Callable[[np.ndarray], np.ndarray],
    features: Sequence[Feature],
    columns: Sequence[np.ndarray],
) -> np.ndarray:
    """Correct a black box's `probabilities`, so that an unknown category has the average effect.

    A tree would round an indicator's mean to 0 or 1. So a row with an unknown category is
    predicted with known ones in its place, in their proportions, and the log odds are averaged.
    """
    pooled = {f.column for f in features if isinstance(f, Indicator) and f.test == "is_other"}
    unknown, draws = {}, {}
    for j, frequencies in frequencies_of(features).items():
        unknown[j] = in_set(columns[j], list(frequencies)) == 0
        if j in pooled:  # The model has learned what rare categories mean.
            unknown[j] &= columns[j] == ""
        levels = pd.Series(frequencies).sort_values(kind="stable")
        quantiles = (np.random.default_rng(j).permutation(_DRAWS) + 0.5) / _DRAWS
        draws[j] = levels.index[levels.cumsum().searchsorted(quantiles * levels.sum())]
    rows = np.flatnonzero(np.any(list(unknown.values()), axis=0))
    if not len(rows):
        return probabilities
    probabilities = probabilities.astype(np.float64)
    substituted = [cells[rows] for cells in columns]
    log_probabilities = np.zeros_like(probabilities[rows])
    for draw in range(_DRAWS):
        for j, mask in unknown.items():
            substituted[j][mask[rows]] = draws[j][draw]
        drawn = predict_proba(feature_matrix(features, substituted))
        log_probabilities += np.log(np.maximum(drawn, 1e-30)) / _DRAWS
    odds = np.exp(log_probabilities)
    probabilities[rows] = odds / odds.sum(axis=1, keepdims=True)
    return probabilities


def screened(columns: Sequence[np.ndarray], y: np.ndarray) -> np.ndarray:
    """Return a mask of the columns to keep, by univariate screening.

    At most max(1,000, 2 * rows) numeric columns are kept: those whose means differ most between the
    classes. The others would take nearly all of a fit's time.
    """
    kept = np.ones(len(columns), dtype=bool)
    limit = max(_MIN_COLUMNS_KEPT, 2 * len(y))
    numeric = [j for j, cells in enumerate(columns) if cells.dtype != object]
    if len(numeric) <= limit:
        return kept
    X = np.column_stack([columns[j] for j in numeric])
    means = np.nansum(X, axis=0) / np.maximum(np.sum(~np.isnan(X), axis=0), 1)
    X = np.nan_to_num(X - means)
    # The between-class sum of squares, as a proportion of the total, is the correlation ratio.
    between = sum(X[y == k].sum(axis=0) ** 2 / np.sum(y == k) for k in np.unique(y))
    ratios = between / np.maximum(np.square(X).sum(axis=0), 1e-300)
    kept[np.take(numeric, np.argsort(-ratios, kind="stable")[limit:])] = False
    return kept
