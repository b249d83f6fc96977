"""Numbers that stand for "unknown", such as 99 on a scale of 1 to 5, or -999."""

import numpy as np

from symclass.tables.cells.column import LARGEST, Column
from symclass.tables.cells.numbers import GAP_CODES

_FAR = 2  # times the range of the other values, beyond their end
_FEWEST_VALUES = 3  # Two make no scale for a code to lie outside.


def with_gap_codes(column: Column, values: np.ndarray) -> Column:
    """The column, knowing which customary codes cannot be its values, whether or not it has any."""
    distinct = np.unique(values[~np.isnan(values)])
    others = distinct[~np.isin(distinct, GAP_CODES)]
    return beyond(column, others[0], others[-1]) if len(others) >= _FEWEST_VALUES else column


def beyond(column: Column, least: float, most: float) -> Column:
    if column.kind != "number" or column.percent:
        return column
    margin = _FAR * (most - least)
    # Where nothing is negative, -99 is out of place however wide the range. $999 is a price.
    low = [code for code in GAP_CODES if code < 0 and (code < least - margin or least >= 0)]
    high = [code for code in GAP_CODES if code > max(most + margin, 0) and not column.unit]
    return column._replace(far=(max(low, default=-LARGEST), min(high, default=LARGEST)))
