"""Values far from the rest of their column, such as 999 for "unknown"."""

from collections.abc import Callable, Sequence

import numpy as np

from symclass.tables.cells import Column
from symclass.tables.columns import Values, shown

_FAR = 10  # Times as far from the median as any other value.
_MAX_VALUES = 5  # More different ones are a long tail, or a second cluster.
_MAX_NOTES = 5


def outlier_notes(
    columns: Sequence[Column], values: Values, where: Callable[[int], str]
) -> list[str]:
    notes = []
    for column in columns:
        own = values[column.name]
        if column.kind in ("category", "boolean") or not (far := _far_rows(own)).any():
            continue
        rest, row, count = own[~far], int(far.argmax()), int(far.sum())
        more = f" (and {count - 1:,} more as far out)" if count > 1 else ""
        low, high = (shown(column, value, 6) for value in (np.nanmin(rest), np.nanmax(rest)))
        notes.append(
            f"Column {column.name!r} holds {shown(column, own[row])} in {where(row)}{more}, where "
            f"the rest lie from {low} to {high}; it can spoil a formula, so correct the cell, or "
            "empty it if it stands for no value."
        )
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"Other columns with such far values: {len(notes) - _MAX_NOTES:,}."]
    return notes


def _far_rows(values: np.ndarray) -> np.ndarray:
    distances = np.abs(values - np.nanquantile(values, 0.5, method="lower"))
    steps = np.unique(distances[distances > 0])
    for at in range(max(len(steps) - _MAX_VALUES, 1), len(steps)):
        far = distances >= steps[at]
        # A common value is far out only if the rest are a scale, and not a few codes.
        if steps[at] > _FAR * steps[at - 1] and (far.mean() <= 0.1 or at >= 10):
            return far
    return np.zeros(len(values), dtype=bool)
