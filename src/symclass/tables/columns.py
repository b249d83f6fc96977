"""Typed columns: counted, summed up, and in words for a reader."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symclass.tables.cells import Column
from symclass.tables.cells.units import shown_unit
from symclass.tables.spellings import FEWEST_ROWS

Values = Mapping[str, np.ndarray]  # Typed columns by name, as `read_column` returns them.

_LAST_DAY = 2932896  # of the year 9999


class TypedTable(NamedTuple):
    """Rows that have been read, for a classifier that takes gaps and categories as they are."""

    columns: list[Column]
    values: Values


def category_counts(values: np.ndarray) -> Counter[str]:
    positions, names = pd.factorize(values)
    return Counter(dict(zip(names, np.bincount(positions).tolist(), strict=True)))


def inner_range(column: Column, filled: np.ndarray, share: float = 0) -> tuple[float, float]:
    """Round ends of the values, without a `share` of them at either end.

    Each end is reached by FEWEST_ROWS rows at least, so it tells nothing of any one of them.
    """
    outside = min(max(round(share * len(filled)), FEWEST_ROWS - 1), (len(filled) - 1) // 2)
    low, high = np.partition(filled, [outside, -1 - outside])[[outside, -1 - outside]].tolist()
    digits = 1 - math.floor(math.log10(high - low or abs(high) or 1))
    if column.kind == "date" or not (low % 1 or high % 1):
        digits = min(digits, 0)
    # An end near 0 keeps its size, by which a change of unit is told.
    low, high = (round(end, digits) or float(f"{end:.1g}") for end in (low, high))
    return low, high


def quoted(text: Any) -> str:
    return json.dumps(str(text), ensure_ascii=False)


def shown(column: Column, value: Any, digits: int = 10) -> str:
    """One of a typed column's values, as its user would write it."""
    if column.kind == "category":
        return str(value)
    if column.kind == "boolean":
        return (column.categories or ("false", "true"))[bool(value)]
    if column.kind == "date":
        return str(np.datetime64(min(math.floor(value), _LAST_DAY), "D"))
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
