"""Cells that have types of their own, as in a DataFrame, taken as they are.

A number, a boolean (0 or 1) and a date (days since 1970-01-01) become float64, with NaN in the
gaps. A category becomes text, with "" in the gaps. Those are a column's values everywhere.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np


def is_null(cell: Any) -> bool:
    """Whether it is Python's, NumPy's or pandas' own gap, and not a word such as "None"."""
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "NaN", "NaT", "<NA>")


def distinct_texts(cells: Any) -> tuple[list[str], np.ndarray]:
    """The different cells as text, and each cell's position among them."""
    if hasattr(cells, "factorize") and str(cells.dtype).startswith(("str", "categ")):
        positions, distinct = cells.factorize(use_na_sentinel=False)  # pandas is far quicker.
        return ["" if is_null(cell) else str(cell) for cell in distinct], positions
    texts = [
        cell if type(cell) is str else "" if is_null(cell) else str(cell)
        for cell in as_array(cells)
    ]
    position = {text: at for at, text in enumerate(dict.fromkeys(texts))}
    return list(position), np.fromiter(map(position.__getitem__, texts), np.intp, len(texts))


def as_array(cells: Any) -> np.ndarray:
    """NumPy itself would turn every cell of a list into text, if one is."""
    if isinstance(cells, list | tuple) and any(isinstance(cell, str) for cell in cells):
        return np.array(cells, dtype=object)
    return np.asarray(cells)


def native_values(cells: np.ndarray) -> np.ndarray:
    """An array of numbers, or of dates or lengths of time, which are counted in days."""
    if cells.dtype.kind == "M":
        cells = cells.astype("datetime64[us]") - np.datetime64(0, "us")
    if cells.dtype.kind == "m":
        return cells / np.timedelta64(1, "s") / 86400
    if cells.dtype.kind == "f" and cells.dtype.itemsize < 8:
        # The float32 that prints as 1.1 stands for 1.1, and not for 1.10000002.
        distinct, positions = np.unique(cells, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[positions]
    return cells.astype(np.float64, copy=False)


def typed_values(cells: Any, kind: str) -> np.ndarray:
    """A column's values, (rows,). Raises ValueError if a cell is not of that kind."""
    cells = as_array(cells)
    if kind == "category":
        return np.array([c if type(c) is str else _category_text(c) for c in cells], dtype=object)
    if cells.dtype.kind in "biufmM":
        return native_values(cells)
    try:
        return np.array([_typed_value(cell, kind) for cell in cells], dtype=np.float64)
    except TypeError as error:
        raise ValueError(str(error)) from error


def _category_text(cell: Any) -> str:
    """A gap turns a column of integers into floats, so 1.0 is the category "1"."""
    whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return "" if is_null(cell) else str(int(cell) if whole else cell)


def _typed_value(cell: Any, kind: str) -> float:
    if is_null(cell) or (kind == "date" and cell == ""):
        return np.nan
    if isinstance(cell, timedelta):
        return cell.total_seconds() / 86400
    if kind != "date" or isinstance(cell, int | float):
        return float(str(cell) if isinstance(cell, np.floating) else cell)
    moment = datetime.fromisoformat(str(cell))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86400


def typed_table(
    table: Any, names: Sequence[str], kinds: Mapping[int, str]
) -> tuple[dict[int, np.ndarray], int]:
    """The values of the columns whose positions `kinds` has, and the number of rows.

    A DataFrame or a dict is read by name. An array is read by position, and so is a DataFrame
    that has none of the names.
    """
    unnamed = hasattr(table, "iloc") and set(names).isdisjoint(map(str, table))
    if hasattr(table, "keys") and not (unnamed and table.shape[1] == len(names)):
        keys = {str(key): key for key in table}
        if missing := [repr(names[j]) for j in kinds if names[j] not in keys]:
            raise ValueError(f"The table has no column {', '.join(missing)}.")
        cells = {j: table[keys[names[j]]] for j in kinds}
        n_rows = common_length(list(cells.values()) or [table[key] for key in table])
    else:
        if not hasattr(table, "iloc"):
            table = np.asarray(table, dtype=None if hasattr(table, "dtype") else object)
        if table.ndim != 2 or table.shape[1] != len(names):
            raise ValueError(f"Expected rows of {len(names)} cells, but got shape {table.shape}.")
        cells, n_rows = {j: getattr(table, "iloc", table)[:, j] for j in kinds}, len(table)
    values = {}
    for j, kind in kinds.items():
        try:
            values[j] = typed_values(cells[j], kind)
        except ValueError as error:
            raise ValueError(f"Column {names[j]!r} must hold {kind}s: {error}") from error
    return values, n_rows


def common_length(columns: Sequence[Any]) -> int:
    if len(lengths := set(map(len, columns))) != 1:
        raise ValueError("The columns must all have the same length.")
    return lengths.pop()


def gaps(values: np.ndarray) -> np.ndarray:
    return values == "" if values.dtype == object else np.isnan(values)


# The three operations of a formula that take a column's values.


def is_missing(values: np.ndarray) -> np.ndarray:
    return gaps(values).astype(np.float64)


def coalesce(values: np.ndarray, fill: float) -> np.ndarray:
    return np.where(np.isnan(values), fill, values)


def in_set(values: np.ndarray, members: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(frozenset(members).__contains__, values), np.float64, len(values))
