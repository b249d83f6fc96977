"""Put a column and its values into words, and summarise them without revealing any one row."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symclass.errors import TableError, option
from symclass.tables.parsers import Column
from symclass.tables.parsers.arrays import missing_mask
from symclass.tables.parsers.numbers import AMOUNT, is_currency
from symclass.tables.parsers.text import category_key
from symclass.tables.spellings import MIN_ROWS

_LAST_DAY = 2932896  # 9999-12-31, in days since 1970-01-01
_MAX_NUMBER_SUBGROUPS = 12  # A column with more distinct numbers is divided at its quartiles.
_MAX_SUBGROUPS = 30
_POWERS_OF_TEN = (10 ** np.arange(16)).astype(np.float64)


def category_counts(values: np.ndarray) -> Counter[str]:
    """Return the number of rows of each category, in the order of first appearance."""
    positions, names = pd.factorize(values)
    return Counter(dict(zip(names, np.bincount(positions).tolist(), strict=True)))


def min_groups(groups: np.ndarray | None) -> int:
    """Return how many groups must share a value for it to be saved.

    That is five, but at most half of all groups: of four hospitals, no value could have five.
    """
    return MIN_ROWS if groups is None else min(MIN_ROWS, -(-len(pd.unique(groups)) // 2))


def shareable_values(values: np.ndarray, groups: np.ndarray | None) -> pd.Series:
    """Return the number of rows of each value that is common enough to be saved or shown.

    Such a value has five rows, and `min_groups` groups. The commonest comes first.
    """
    rows = pd.Series(values).value_counts()
    is_common = rows >= MIN_ROWS
    if groups is not None:
        n_groups = pd.Series(groups).groupby(values).nunique()
        is_common &= n_groups.reindex(rows.index) >= min_groups(groups)
    return rows[is_common]


def inner_range(
    column: Column, filled: np.ndarray, tail: float = 0, groups: np.ndarray | None = None
) -> tuple[float, float]:
    """Return the rounded range of non-missing values, without the proportion `tail` at each end.

    At least five rows, or `min_groups` groups, reach each end, so an end reveals none of them.
    """
    outside = min(max(round(tail * len(filled)), MIN_ROWS - 1), (len(filled) - 1) // 2)
    low, high = np.partition(filled, [outside, -1 - outside])[[outside, -1 - outside]].tolist()
    if groups is not None:
        by_group = pd.Series(filled).groupby(groups)
        low = max(low, by_group.min().nsmallest(min_groups(groups)).max())
        high = max(low, min(high, by_group.max().nlargest(min_groups(groups)).min()))
    # Keep two significant digits of the range. Halving the ends first avoids an overflow.
    digits = 1 - math.floor(math.log10(high / 2 - low / 2 or abs(high) / 2 or 0.5) + math.log10(2))
    if column.kind == "date" or not (low % 1 or high % 1):
        digits = min(digits, 0)
    # An end near 0 keeps one significant digit, because its size reveals a change of unit.
    low, high = (round(float(end), digits) or float(f"{end:.1g}") for end in (low, high))
    return low, high


def rounded(value: float, distance: float) -> float:
    """Round a value to two significant digits of a positive distance."""
    return round(value, 1 - math.floor(math.log10(distance)))


def rounded_quantiles(quantiles: list[float]) -> list[float]:
    """Round rising quantiles, each of which is one row's value, and return the distinct results.

    A quantile keeps only the digits that tell it from its neighbours.
    """
    results = set()
    for at, quantile in enumerate(quantiles):
        distances = [abs(quantile - other) for other in quantiles[max(at - 1, 0) : at + 2]]
        distance = min(filter(None, distances), default=abs(quantile) / 10) or 1
        results.add(rounded(quantile, distance))
    return sorted(results)


def title_of(column: Column) -> str:
    """Return the column's label or else its name, with its unit."""
    unit = unit_of_column(column)
    return (column.label or column.name) + (f" ({unit})" if unit else "")


def unit_of_column(column: Column) -> str:
    """Return the unit to show. A currency's code is in capitals."""
    affix = column.affix
    is_code = affix.isascii() and is_currency(affix) and AMOUNT not in affix
    return column.unit or (affix.upper() if is_code else affix)


def shown(column: Column, value: Any, digits: int = 10) -> str:
    """Return one of a column's values as its user would write it."""
    if column.kind == "boolean":
        return (column.categories or ("false", "true"))[bool(value)]
    if column.kind == "date":
        return str(np.datetime64(min(math.floor(value), _LAST_DAY), "D"))
    if column.percent:
        return f"{100 * value:.{digits}g}%"
    if column.kind == "duration":
        return f"{value:.{digits}g} {column.unit}"
    text = str(value) if column.kind == "category" else f"{value:.{digits}g}"
    label = column.value_labels and dict(column.value_labels).get(category_key(text))
    return f"{text} ({label})" if label else text


def shown_column(column: Column, values: np.ndarray) -> pa.Array:
    """Return what `shown` does for each of a column's values, and "missing" where there is none."""
    if column.kind != "category":
        values = values + 0.0  # This turns -0.0 into 0.0.
    if column.kind != "number" or column.percent or column.value_labels:
        return _shown_one_by_one(column, values)
    # Arrow prints the shortest digits of a number. Rounded to ten significant digits, and within
    # this range, those are the digits that `shown` gives.
    is_quick = (np.abs(values) >= 1e-4) & (np.abs(values) < 1e9)
    numbers = np.where(is_quick, values, 1)
    scale = _POWERS_OF_TEN[9 - np.floor(np.log10(np.abs(numbers))).astype(int)]
    digits = np.rint(numbers * scale)
    is_quick &= np.abs(numbers * scale - digits) < 0.499  # A near tie needs exact arithmetic.
    texts = pa.array(digits / scale).cast(pa.string())
    return pc.replace_with_mask(texts, ~is_quick, _shown_one_by_one(column, values[~is_quick]))


def _shown_one_by_one(column: Column, values: np.ndarray) -> pa.Array:
    positions, distinct = pd.factorize(values, use_na_sentinel=False)
    pairs = zip(distinct, missing_mask(distinct), strict=True)
    texts = ["missing" if is_missing else shown(column, value) for value, is_missing in pairs]
    return pa.array(texts, pa.string()).take(positions)


def described(column: Column) -> str:
    """Return what a column is read as, in a few words."""
    if column.kind == "date":
        return {None: "date", True: "date, day first", False: "date, month first"}[column.day_first]
    words = ["percentage, as a fraction" if column.percent else column.kind]
    if unit_of_column(column):
        words.append(f"in {unit_of_column(column)}")
    if column.decimal == ",":
        words.append("decimal comma")
    return ", ".join(words)


def subgroups_of(column: Column, values: np.ndarray, groups: np.ndarray | None) -> pd.Series:
    """Return each row's subgroup by one column, as a categorical Series of names.

    A column of many numbers is divided at its rounded quartiles. Rare values and missing-value
    codes are pooled. Raises TableError if fewer than two subgroups result.
    """
    is_missing = missing_mask(values)
    filled = values[~is_missing]
    if column.kind == "category" or len(pd.unique(filled)) <= _MAX_NUMBER_SUBGROUPS:
        common = shareable_values(filled, None if groups is None else groups[~is_missing])
        levels = sorted(common.index[:_MAX_SUBGROUPS])
        positions = pd.Index(levels).get_indexer(values)
        names = [shown(column, level) for level in levels]
    else:
        if column.kind == "date":  # A date is shown without its time, so a day is not divided.
            values = np.floor(values)
        is_code = np.isin(values, column.codes)
        exact = np.quantile(values[~is_missing & ~is_code], [0.25, 0.5, 0.75], method="lower")
        quartiles = rounded_quantiles(exact.tolist())
        positions = np.where(is_code, -1, np.searchsorted(quartiles, values))
        ends = [shown(column, quartile) for quartile in quartiles]
        middle = map("over {}, up to {}".format, ends, ends[1:])
        names = [f"up to {ends[0]}", *middle, f"over {ends[-1]}"]
    labels = np.array([*names, "(missing)", "(others)"], dtype=object)
    subgroups = pd.Categorical(labels[np.where(is_missing, -2, positions)], pd.unique(labels))
    subgroups = subgroups.remove_unused_categories()
    if len(subgroups.categories) < 2:
        size = f"{MIN_ROWS} rows or more"
        if groups is not None:
            size += f" from at least {min_groups(groups)} groups"
        raise TableError(f"{option('by')} needs two values of {size}, which {column.name!r} lacks.")
    return pd.Series(subgroups, name=column.name)
