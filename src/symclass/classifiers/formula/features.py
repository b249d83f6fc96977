"""The encoder's features, as FormulaClf takes them: clipped numbers, gaps and single categories."""

from collections.abc import Sequence

import numpy as np

from symclass.classifiers.formula.units import fences, short
from symclass.tables.cells import Column
from symclass.tables.features import Feature, Gap, Members, Number, encode

_MOST_CATEGORIES = 60  # of one column; the rarer ones share the effect of an unseen one


def choose_features(
    wanted: Sequence[int],
    columns: Sequence[Column],
    values: Sequence[np.ndarray],
    counts: np.ndarray,
    directions: np.ndarray,
) -> list[Feature]:
    """The features of the `wanted` columns, in turn. Each row stands for `counts` rows, above 0."""
    features: list[Feature] = []
    for j in wanted:
        column, cells = columns[j], values[j]
        own = encode(j, column, cells, int(directions[j]), counts, _MOST_CATEGORIES)
        match own:
            case [Number() as number, *_]:
                own[0] = _tidied(number, np.unique(cells[~np.isnan(cells)]))
            case [Members(rivals=1, direction=0) as level] if len(others := set(cells)) == 2:
                # Alone the other says the same, but not as a condition on something else.
                others = (others - {*level.members}) & {*column.categories}
                own += [Members(j, (name,)) for name in others]
        features += own
    return features or [Gap(0)]


def _tidied(number: Number, distinct: np.ndarray) -> Number:
    """With far outliers clipped, and its median as short as its neighbours allow."""
    (low, high), median = fences(distinct), number.fill or 0.0
    nearby = np.sort(np.abs(distinct / 2 - median / 2))[len(distinct) // 20]
    return number._replace(fill=short(median, float(nearby) / 2), low=low, high=high)
