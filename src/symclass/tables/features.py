"""Encode typed columns as numbers alone, with medians and categories learned from training rows."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symclass.tables.cells import Column
from symclass.tables.columns import Values, category_counts, gaps, quoted, symbol

MAX_CATEGORIES = 30


class Feature(NamedTuple):
    """One input of a classifier, which a formula writes as `symbol`.

    Kind "value" is the column itself, with `value` in its gaps. Kind "equals" is 1 where the
    category is `value`, and kind "missing" is 1 in the gaps; both are 0 elsewhere.
    """

    column: str
    kind: str
    value: Any
    symbol: str


def learn_features(column: Column, values: np.ndarray) -> list[Feature]:
    name = symbol(column)
    if column.kind == "category":
        counts = category_counts(values)
        has_gaps = counts.pop("", 0) > 0
        seen = [category for category in column.categories if category in counts]
        common = set(sorted(seen, key=lambda category: -counts[category])[:MAX_CATEGORIES])
        if len(common) == 2 and not has_gaps:
            common.remove(seen[0])  # It is 1 minus the other.
        features = [
            Feature(column.name, "equals", category, f"[{name} = {quoted(category)}]")
            for category in filter(common.__contains__, seen)
        ]
    else:
        filled = values[~np.isnan(values)]
        has_gaps = len(filled) < len(values)
        # The lower median is a value that occurs, so a boolean is never filled with 0.5.
        median = float(np.quantile(filled, 0.5, method="lower")) if len(filled) else 0.0
        features = [Feature(column.name, "value", median, _value_symbol(column))]
    if has_gaps:
        words = "".join(f"{quoted(word)} or " for word in column.gap_words)
        features.append(Feature(column.name, "missing", None, f"[{name} is {words}missing]"))
    return features


def feature_matrix(features: Sequence[Feature], columns: Values) -> np.ndarray:
    """(rows, features), finite float64."""
    matrix = np.empty((len(next(iter(columns.values()))), len(features)))
    for name, own in groupby(enumerate(features), lambda pair: pair[1].column):
        values, rows = columns[name], slice(None)
        if values.dtype == object:  # Comparing text is slow, so compare each text once.
            rows, values = pd.factorize(values)
        for position, feature in own:
            matrix[:, position] = _feature_values(feature, values)[rows]
    return matrix


def _feature_values(feature: Feature, values: np.ndarray) -> np.ndarray:
    if feature.kind == "equals":
        return values == feature.value
    if feature.kind == "missing":
        return gaps(values)
    return np.where(gaps(values), feature.value, values)


def _value_symbol(column: Column) -> str:
    if column.kind == "boolean":
        return f"[{symbol(column)} = {quoted(column.categories[1])}]"
    return f"days({symbol(column)})" if column.kind == "date" else symbol(column)
