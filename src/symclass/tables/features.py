"""The one encoder: a column's values as numbers, with medians and categories from training rows.

Each feature computes its values, and writes itself into a formula's graph.
"""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symclass.tables.cells import Column
from symclass.tables.cells.typed import coalesce, gaps, in_set, is_missing

MAX_CATEGORIES = 30  # of one column; the others share the effect of an unseen one
_FEWEST_KEPT = 1000  # columns of a wide table


class Number(NamedTuple):
    """(clip(column, low, high) - origin) * factor, with `fill` in the column's gaps."""

    column: int
    fill: float | None  # None in a FormulaClf of the first release, which takes no gaps
    low: float = -math.inf
    high: float = math.inf
    origin: float = 0.0
    factor: float = 1.0
    binary: bool = False  # whether it may be taken to hold only 0 and 1
    direction: int = 0  # 1 or -1 if the score may only rise or fall with it

    @property
    def n_nodes(self) -> int:
        limits = math.isfinite(self.low) + math.isfinite(self.high)
        return 1 + limits + (limits > 0)

    def values(self, cells: np.ndarray) -> np.ndarray:
        filled = coalesce(cells, self.fill or 0.0)
        return (filled.clip(self.low, self.high) - self.origin) * self.factor

    def node(self, graph: Any) -> int:
        node = graph.column(self.column)
        if self.fill is not None:
            node = graph.coalesce(node, self.fill)
        limits = [graph.constant(limit) for limit in (self.low, self.high) if math.isfinite(limit)]
        if limits:
            name = "clip" if len(limits) == 2 else "min" if math.isfinite(self.high) else "max"
            node = graph.apply(name, node, *limits)
        shifted = graph.apply("sub", node, graph.constant(self.origin))
        return int(graph.apply("mul", graph.constant(self.factor), shifted))


class Gap(NamedTuple):
    """1 where the column's cell is missing."""

    column: int
    direction: int = 0  # Always: a gap is neither high nor low.

    @property
    def n_nodes(self) -> int:
        return 1

    def values(self, cells: np.ndarray) -> np.ndarray:
        return is_missing(cells)

    def node(self, graph: Any) -> int:
        return int(graph.is_missing(graph.column(self.column)))


class Members(NamedTuple):
    """1 where the column's category is one of `members`."""

    column: int
    members: tuple[str, ...]
    rivals: int = 1  # how many sets of this size the column has
    direction: int = 0

    @property
    def n_nodes(self) -> int:
        return len(self.members)

    def values(self, cells: np.ndarray) -> np.ndarray:
        return in_set(cells, self.members)

    def node(self, graph: Any) -> int:
        return int(graph.in_set(graph.column(self.column), self.members))


Feature = Number | Gap | Members


def encode(
    j: int,
    column: Column,
    cells: np.ndarray,
    direction: int = 0,
    counts: np.ndarray | None = None,
    most: int = MAX_CATEGORIES,
) -> list[Feature]:
    """The features of column j. Each row stands for `counts` rows, above 0."""
    empty = gaps(cells)
    if empty.all():
        return []
    counts = np.ones(len(cells)) if counts is None else counts
    positions, distinct = pd.factorize(cells[~empty], sort=True)
    sizes = np.bincount(positions, counts[~empty])
    features: list[Feature]
    if column.kind != "category":
        # The lower median is a value that occurs, so a boolean is never filled with 0.5.
        median = float(distinct[sizes.cumsum().searchsorted(sizes.cumsum()[-1] / 2)])
        features = [Number(j, median, direction=direction)]
    elif column.ordered:  # A step up to each level, so that one sign for all keeps the order.
        levels = column.categories
        features = [Members(j, levels[k:], 1, direction) for k in range(1, len(levels))]
    else:
        usable = in_set(distinct, column.categories) * (sizes >= 2 * min(counts[~empty].min(), 1))
        common = np.sort(np.argsort(-sizes * usable, kind="stable")[: min(most, int(usable.sum()))])
        if len(common) == len(distinct) == 2 and not empty.any():
            common = common[1:]  # The other says the same.
        features = [Members(j, (name,), len(common)) for name in distinct[common]]
    return [*features, Gap(j)] if empty.any() else features


def feature_matrix(features: Sequence[Feature], columns: Sequence[np.ndarray]) -> np.ndarray:
    """(rows, features), finite float64."""
    matrix = np.empty((len(columns[0]), len(features)))
    for j, own in groupby(enumerate(features), lambda pair: pair[1].column):
        cells, rows = columns[j], slice(None)
        if cells.dtype == object:  # Comparing text is slow, so compare each text once.
            rows, cells = pd.factorize(cells)
        for position, feature in own:
            matrix[:, position] = feature.values(cells)[rows]
    return matrix


def feature_record(feature: Feature) -> dict[str, Any]:
    """One of `encode`'s features as plain data."""
    return {k: v for k, v in feature._asdict().items() if k in ("column", "fill", "members")}


def feature_from_record(record: dict[str, Any]) -> Feature:
    if "members" in record:
        return Members(record["column"], tuple(record["members"]))
    return Number(record["column"], record["fill"]) if "fill" in record else Gap(record["column"])


def screened(columns: Sequence[np.ndarray], codes: np.ndarray) -> np.ndarray:
    """Which columns to keep. Of far more numbers than there are rows, it is those whose means
    differ most between the classes. The others would take nearly all of a fit's time."""
    kept, most = np.ones(len(columns), dtype=bool), max(_FEWEST_KEPT, 2 * len(codes))
    if len(numeric := [j for j, cells in enumerate(columns) if cells.dtype != object]) > most:
        X = np.column_stack([columns[j] for j in numeric])
        means = np.nansum(X, axis=0) / np.maximum(np.sum(X == X, axis=0), 1)
        X = np.nan_to_num(X - means)
        between = sum(X[codes == k].sum(axis=0) ** 2 / np.sum(codes == k) for k in np.unique(codes))
        shares = between / np.maximum(np.square(X).sum(axis=0), 1e-300)
        kept[np.take(numeric, np.argsort(-shares, kind="stable")[most:])] = False
    return kept
