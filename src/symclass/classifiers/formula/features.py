"""The numbers that terms are made of: the encoder's, in handy units, and sets of categories."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from symclass.classifiers.formula.units import choose_unit, fences
from symclass.tables.cells import Column
from symclass.tables.features import Feature, Gap, Members, Number, encode

_MOST_CATEGORIES = 40  # of one column; the rarer ones share the effect of an unseen one
_MOST_SETS = 12  # of one column


def choose_features(
    columns: Sequence[Column],
    values: Sequence[np.ndarray],
    codes: np.ndarray,
    counts: np.ndarray,
    directions: np.ndarray,
) -> list[Feature]:
    """Every column's features, column by column. Each row stands for `counts` rows, above 0."""
    features: list[Feature] = []
    for j, (column, cells) in enumerate(zip(columns, values, strict=True)):
        own = encode(j, column, cells, int(directions[j]), counts, _MOST_CATEGORIES)
        if own and isinstance(own[0], Number):
            # Directions must hold on any row, even where a column is no longer 0 or 1.
            own[0] = _in_units(own[0], cells, may_be_binary=not directions.any())
        elif not column.ordered:
            names = [each.members[0] for each in own if isinstance(each, Members)]
            own[len(names) : len(names)] = _sets(j, names, cells, codes, counts)
        features += own
    return features or [Gap(0)]


def _in_units(number: Number, cells: np.ndarray, may_be_binary: bool) -> Number:
    distinct = np.unique(cells[~np.isnan(cells)])
    low, high = fences(distinct)
    origin, factor = choose_unit(max(distinct[0], low), min(distinct[-1], high))
    binary = may_be_binary and distinct.tolist() == [0, 1]
    return number._replace(low=low, high=high, origin=origin, factor=factor, binary=binary)


def _sets(
    j: int, names: list[str], cells: np.ndarray, codes: np.ndarray, counts: np.ndarray
) -> list[Members]:
    """The sets of these categories that best tell the classes apart."""
    places = pd.Index(names, dtype=object).get_indexer(cells)
    table = np.zeros((len(names) + 1, codes.max() + 1))  # The last row takes all others.
    np.add.at(table, (places, codes), counts)
    return [
        Members(j, tuple(names[k] for k in chosen), math.comb(len(names), len(chosen)))
        for chosen in _telling_sets(table[:-1])
    ]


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
