"""The arguments of `fit` and `predict` as typed columns, and the directions that they are given."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from symclass.tables.cells import Column
from symclass.tables.cells.typed import typed_values
from symclass.tables.columns import TypedTable
from symclass.tables.inference import kind_by_type


def read_table(
    estimator: Any, X: Any, kinds: Sequence[str] | None = None
) -> tuple[list[Column], list[np.ndarray]]:
    """The columns and their values. Without `kinds`, the estimator takes its columns from X."""
    typed = isinstance(X, TypedTable)
    is_frame = typed or (hasattr(X, "columns") and len(X.columns) > 0 and len(X) > 0)
    table = X
    if not is_frame:
        # NumPy would turn every cell of a list into text, if one is.
        dtype = object if isinstance(X, list | tuple) else None
        table = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=estimator)
    elif not hasattr(X, "iloc"):  # scikit-learn 1.8 sees no other frame's names.
        X = pd.DataFrame(columns=list(X.values if typed else X.columns))
    validate_data(estimator, X, skip_check_array=True, reset=kinds is None)
    if typed:
        return table.columns, list(table.values.values())
    names = getattr(estimator, "feature_names_in_", [f"x{j}" for j in range(table.shape[1])])
    columns, values = [], []
    for j, name in enumerate(map(str, names)):
        cells = getattr(table, "iloc", table)[:, j]
        kind = kinds[j] if kinds else _kind(cells)
        try:
            values.append(typed_values(cells, kind))
        except ValueError as error:
            raise ValueError(f"Column {name!r} must hold {kind}s: {error}") from error
        if kind != "category" and np.isinf(values[-1]).any():
            raise ValueError(f"Column {name!r} contains infinity.")
        columns.append(Column(name, kind) if kinds else _column(name, kind, cells, values[-1]))
    return columns, values


def _kind(cells: Any) -> str:
    if str(cells.dtype).lower().startswith(("categor", "enum")):  # Polars' too
        return "category"
    if kind := kind_by_type(cells if hasattr(cells, "iloc") else np.asarray(cells)):
        return Column("", kind).value_kind
    text = np.asarray(cells, dtype=object)
    try:
        text[pd.notna(text)].astype(np.float64)
    except ValueError:
        return "category"
    return "number"  # as everywhere in scikit-learn, text that spells numbers is numbers


def _column(name: str, kind: str, cells: Any, values: np.ndarray) -> Column:
    if kind != "category":
        return Column(name, kind)
    ordered = bool(getattr(cells.dtype, "ordered", False))
    levels = typed_values(cells.dtype.categories, kind) if ordered else pd.unique(values)
    return Column(name, kind, categories=tuple(levels), ordered=ordered)


def column_position(parameter: str, key: Any, columns: Sequence[Column]) -> int:
    """Of the column that a parameter names or numbers."""
    names = [column.name for column in columns]
    if key not in (range(len(names)) if isinstance(key, Integral) else names):
        raise ValueError(f"{parameter} names {key!r}, which is not a column of X.")
    return int(key) if isinstance(key, Integral) else names.index(key)


def column_directions(monotonic_cst: Any, columns: Sequence[Column]) -> np.ndarray:
    """1, -1 or 0 for each column."""
    given = {} if monotonic_cst is None else monotonic_cst
    if not isinstance(given, Mapping):
        if np.shape(given) != (len(columns),):
            raise ValueError(f"monotonic_cst must have a value for each of {len(columns)} columns.")
        given = dict(enumerate(given))
    directions = np.zeros(len(columns), dtype=np.int64)
    for key, value in given.items():
        column = columns[j := column_position("monotonic_cst", key, columns)]
        if value not in (-1, 0, 1):
            raise ValueError(
                f"monotonic_cst must be 1, -1 or 0 for {column.name!r}, not {value!r}."
            )
        if value and column.kind == "category" and not column.ordered:
            raise ValueError(
                f"monotonic_cst cannot direct {column.name!r}: categories have no order."
            )
        directions[j] = value
    return directions
