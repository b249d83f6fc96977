"""The numbers that terms are made of, from a table's typed columns.

Each feature computes its values for the search, and writes itself into a formula's graph.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symclass.classifiers.formula.units import choose_unit, fences
from symclass.formulas.graph import Graph

_MOST_CATEGORIES = 40  # of one column; the rarer ones share the effect of an unseen one
_MOST_SETS = 12  # of one column


class Number(NamedTuple):
    """(clip(column, low, high) - origin) * factor, with `fill` in the column's gaps."""

    column: int
    fill: float | None  # None in a model of version 1, which takes no gaps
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
        filled = np.where(np.isnan(cells), self.fill or 0.0, cells)
        return (filled.clip(self.low, self.high) - self.origin) * self.factor

    def node(self, graph: Graph) -> int:
        node = graph.column(self.column)
        if self.fill is not None:
            node = graph.coalesce(node, self.fill)
        limits = [graph.constant(limit) for limit in (self.low, self.high) if math.isfinite(limit)]
        if limits:
            name = "clip" if len(limits) == 2 else "min" if math.isfinite(self.high) else "max"
            node = graph.apply(name, node, *limits)
        shifted = graph.apply("sub", node, graph.constant(self.origin))
        return graph.apply("mul", graph.constant(self.factor), shifted)


class Gap(NamedTuple):
    """1 where the column's cell is missing."""

    column: int

    @property
    def n_nodes(self) -> int:
        return 1

    def values(self, cells: np.ndarray) -> np.ndarray:
        return cells == "" if cells.dtype == object else np.isnan(cells)

    def node(self, graph: Graph) -> int:
        return graph.is_missing(graph.column(self.column))


class Members(NamedTuple):
    """1 where the column's category is one of `members`."""

    column: int
    members: tuple[str, ...]
    rivals: int  # how many sets of this size the column has

    @property
    def n_nodes(self) -> int:
        return len(self.members)

    def values(self, cells: np.ndarray) -> np.ndarray:
        return np.logical_or.reduce([cells == member for member in self.members])

    def node(self, graph: Graph) -> int:
        return graph.in_set(graph.column(self.column), self.members)


Input = Number | Gap | Members


def choose_features(
    columns: Sequence[np.ndarray], codes: np.ndarray, counts: np.ndarray, directions: np.ndarray
) -> list[Input]:
    """Every column's features, column by column. Each row stands for `counts` rows, above 0."""
    features: list[Input] = []
    for j, cells in enumerate(columns):
        gaps = Gap(j).values(cells)
        if gaps.all():
            continue
        if cells.dtype == object:
            features += _categories(j, cells[~gaps], codes[~gaps], counts[~gaps], bool(gaps.any()))
        else:
            number = _number(j, cells[~gaps], counts[~gaps])
            # Directions must hold on any row, even where a column is no longer 0 or 1.
            binary = number.binary and not directions.any()
            features.append(number._replace(binary=binary, direction=int(directions[j])))
        if gaps.any():
            features.append(Gap(j))
    return features or [Gap(0)]


def _number(column: int, cells: np.ndarray, counts: np.ndarray) -> Number:
    distinct, positions = np.unique(cells, return_inverse=True)
    below = np.bincount(positions, counts).cumsum()
    median = float(distinct[below.searchsorted(below[-1] / 2)])
    low, high = fences(distinct)
    origin, factor = choose_unit(max(distinct[0], low), min(distinct[-1], high))
    return Number(column, median, low, high, origin, factor, distinct.tolist() == [0, 1])


def _categories(
    column: int, cells: np.ndarray, codes: np.ndarray, counts: np.ndarray, has_gaps: bool
) -> Iterator[Members]:
    """Each category that is seen twice, and the sets of them that best tell the classes apart."""
    import pandas as pd

    positions, names = pd.factorize(cells, sort=True)
    n_classes = codes.max() + 1
    table = np.bincount(positions * n_classes + codes, counts, len(names) * n_classes)
    table = table.reshape(len(names), n_classes)
    sizes = table.sum(axis=1)
    common = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CATEGORIES])
    common = common[sizes[common] >= 2 * min(counts.min(), 1)]
    if len(names) == len(common) == 2 and not has_gaps:
        yield Members(column, (names[1],), 1)  # the other says the same
        return
    singles = ((position,) for position in range(len(common)))
    for chosen in (*singles, *_telling_sets(table[common])):
        members = tuple(names[common[list(chosen)]])
        yield Members(column, members, math.comb(len(common), len(members)))


def _telling_sets(table: np.ndarray) -> list[tuple[int, ...]]:
    """Sets of the rows of a (categories, classes) table, best first.

    For one class against the rest, the best split cuts the categories in order of its share.
    """
    if len(table) < 4:
        return []
    sizes, scores = table.sum(axis=1), {}
    for hits in table.T[table.any(axis=0)]:
        share = hits.sum() / sizes.sum()
        excess = hits - share * sizes
        order = np.argsort(excess / (sizes + 5), kind="stable")  # a rare one goes to the middle
        inside = sizes[order].cumsum()[:-1]
        chi_square = np.square(excess[order].cumsum()[:-1]) / (inside * (sizes.sum() - inside))
        for cut in range(2, len(table) - 1):
            members = tuple(sorted(min(order[:cut].tolist(), order[cut:].tolist(), key=len)))
            scores[members] = chi_square[cut - 1] / share
        if table.shape[1] == 2:
            break
    return sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_SETS]
