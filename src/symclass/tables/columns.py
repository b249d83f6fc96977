"""Typed columns for their takers: as a pandas frame, and in words for a reader."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from symclass.tables.cells import Column
from symclass.tables.units import shown_unit

Values = Mapping[str, np.ndarray]  # Typed columns by name, as `read_column` returns them.

_DAY = 86_400_000_000  # microseconds
_LAST_SECOND = np.datetime64("9999-12-31T23:59:59", "us")


def gaps(values: np.ndarray) -> np.ndarray:
    return values == "" if values.dtype == object else np.isnan(values)


def category_counts(values: np.ndarray) -> Counter[str]:
    positions, names = pd.factorize(values)
    return Counter(dict(zip(names, np.bincount(positions).tolist(), strict=True)))


def typed_frame(columns: Sequence[Column], values: Values) -> pd.DataFrame:
    """Floats, categoricals, nullable booleans and datetimes, each with pandas' own gaps."""
    return pd.DataFrame({column.name: _series(column, values[column.name]) for column in columns})


def symbol(column: Column) -> str:
    """A column as formulas write it: quoted unless it is one word, and a duration with its unit."""
    name = column.name
    name = name if name.isidentifier() else f"`{quoted(name)[1:-1].replace('`', '``')}`"
    return f"{column.unit}({name})" if column.kind == "duration" else name


def quoted(text: Any) -> str:
    return json.dumps(str(text), ensure_ascii=False)


def shown(column: Column, value: Any, digits: int = 10) -> str:
    """One of a typed column's values, as its user would write it."""
    if column.kind == "category":
        return str(value)
    if column.kind == "boolean":
        return (column.categories or ("false", "true"))[bool(value)]
    if column.kind == "date":
        return str(_moments(np.array([value]))[0].astype("datetime64[D]"))
    if column.percent:
        return f"{100 * value:.{digits}g}%"
    return f"{value:.{digits}g}" + (f" {column.unit}" if column.kind == "duration" else "")


def described(column: Column) -> str:
    """What a column is read as, in a few words."""
    if column.kind == "date":
        return {None: "date", True: "date, day first", False: "date, month first"}[column.day_first]
    if column.kind == "boolean":
        return "true or false"
    kind = "percentage, as a fraction" if column.percent else column.kind
    unit = f", in {shown_unit(column.unit)}" if column.unit else ""
    return kind + unit + (", decimal comma" if column.decimal == "," else "")


def _series(column: Column, values: np.ndarray) -> Any:
    if column.kind == "category":
        names = [name for name in dict.fromkeys([*column.categories, *pd.unique(values)]) if name]
        return pd.Categorical.from_codes(pd.Index(names).get_indexer(values), names)
    if column.kind == "boolean":
        return pd.arrays.BooleanArray(values == 1, np.isnan(values))
    return _moments(values) if column.kind == "date" else values


def _moments(days: np.ndarray) -> np.ndarray:
    # In days, the calendar's last microsecond rounds up to the year 10000.
    return np.minimum(np.round(days * _DAY).astype("datetime64[us]"), _LAST_SECOND)
