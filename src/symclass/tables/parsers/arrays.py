"""Arrays of cells and of values, and the operations that a formula applies to a column.

Once a column is read, a number, a boolean (0 or 1) and a date (days since 1970-01-01) are float64,
with NaN for a missing value. A category is text in an object array, with "" for a missing value.
"""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np


def is_null(cell: Any) -> bool:
    """Return whether a cell is a null of Python, NumPy or pandas. The word "None" is not."""
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "NaN", "NaT", "<NA>")


def can_factorize(cells: Any) -> bool:
    """Return whether pandas can list the distinct cells, which is quick and exact."""
    return hasattr(cells, "factorize") and str(cells.dtype).startswith(
        ("str", "categ", "Int", "UInt", "int64[", "uint64[")
    )


def distinct_texts(cells: Any) -> tuple[list[str], np.ndarray]:
    """Return the distinct cells as text, and each cell's position among them."""
    if can_factorize(cells):
        positions, distinct = cells.factorize(use_na_sentinel=False)
        return ["" if is_null(cell) else str(cell) for cell in distinct], positions
    texts = [
        cell if type(cell) is str else "" if is_null(cell) else str(cell)
        for cell in as_array(cells)
    ]
    position = {text: at for at, text in enumerate(dict.fromkeys(texts))}
    return list(position), np.fromiter(map(position.__getitem__, texts), np.intp, len(texts))


def as_array(cells: Any) -> np.ndarray:
    """Convert cells to an array. NumPy alone would turn a whole list into text if one cell is."""
    if isinstance(cells, list | tuple) and any(isinstance(cell, str) for cell in cells):
        return np.array(cells, dtype=object)
    return np.asarray(cells)


def native_values(cells: np.ndarray) -> np.ndarray:
    """Convert an array of numbers, dates or durations to float64. Time is counted in days."""
    if cells.dtype.kind == "M":
        cells = cells.astype("datetime64[us]") - np.datetime64(0, "us")
    if cells.dtype.kind == "m":
        return cells / np.timedelta64(1, "s") / 86400
    if cells.dtype.kind == "f" and cells.dtype.itemsize < 8:
        # The float32 that prints as 1.1 stands for 1.1, and not for 1.10000002.
        distinct, positions = np.unique(cells, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[positions]
    return cells.astype(np.float64, copy=False)


def missing_mask(values: np.ndarray) -> np.ndarray:
    """Return True where a parsed value is missing."""
    return values == "" if values.dtype == object else np.isnan(values)


def coalesce(values: np.ndarray, fill: float, codes: Sequence[float] = ()) -> np.ndarray:
    """Replace missing values, and missing-value `codes`, with the imputed value `fill`."""
    replaced = np.isnan(values)
    for code in codes:
        replaced |= values == code
    return np.where(replaced, fill, values)


def is_code(values: np.ndarray, code: float) -> np.ndarray:
    """Return 1 where the value is this missing-value code, and 0 elsewhere."""
    return (values == code).astype(np.float64)


def in_set(
    values: np.ndarray, members: Sequence[str], frequencies: Mapping[str, float] | None = None
) -> np.ndarray:
    """Return 1 where the category is one of `members`, and 0 where it is another known one.

    `frequencies` maps each category that the model knows to its proportion of the training rows.
    An unknown category gets the indicator's mean, and so the column's average effect.
    """
    frequencies = frequencies or {}
    indicator = dict.fromkeys(frequencies, 0.0) | dict.fromkeys(members, 1.0)
    mean = sum(frequencies.get(member, 0.0) for member in members)
    return np.fromiter(map(indicator.get, values, repeat(mean)), np.float64, len(values))


def is_missing(values: np.ndarray, frequencies: Mapping[str, float] | None = None) -> np.ndarray:
    """Return 1 where the value is missing. For categories, `frequencies` is as in `in_set`."""
    if frequencies:
        return in_set(values, [""], frequencies)
    return missing_mask(values).astype(np.float64)


def is_other(values: np.ndarray, frequencies: Mapping[str, float]) -> np.ndarray:
    """Return 1 where the category is neither missing nor one of the keys of `frequencies`."""
    return 1 - in_set(values, ["", *frequencies])
