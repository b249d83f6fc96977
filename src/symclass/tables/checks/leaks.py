"""Columns that give the label away."""

import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from symclass.tables.cells import Column
from symclass.tables.cells.samples import FEW_VALUES
from symclass.tables.cells.typed import gaps
from symclass.tables.checks.identifiers import is_code
from symclass.tables.columns import Values

_GIVEN_AWAY = 0.95  # The balanced accuracy of a row's neighbour in the column, as a predictor.
_MIN_ROWS = 30
_MAX_ROWS = 20_000


def leak_notes(
    columns: Sequence[Column], values: Values, labels: np.ndarray, rows: np.ndarray, grouped: bool
) -> list[str]:
    """Notes on columns that alone settle the label of `rows`. `grouped`: groups are known."""
    if len(columns) < 2 or len(rows) < _MIN_ROWS:
        return []
    rows = np.random.RandomState(0).permutation(rows)[:_MAX_ROWS]  # Shuffled, to break ties.
    labels, leaks, notes = labels[rows], [], []
    for column in columns:
        own = values[column.name][rows]
        if not grouped and _holds_groups(column, own, labels):
            notes.append(
                f"Rows with the same {column.name!r} always have the same label; if they are of "
                f"one patient, customer or the like, add --group {shlex.quote(column.name)}."
            )
        elif _neighbour_score(own, labels) >= _GIVEN_AWAY:
            leaks.append(column.name)
    if leaks:
        others = f" (so do {', '.join(map(repr, leaks[1:6]))})" if leaks[1:] else ""
        notes.insert(
            0,
            f"Column {leaks[0]!r} alone gives the label away{others}; if it is known only after "
            "the outcome, the score means nothing, so name it in --ignore.",
        )
    return notes[:3]


def _neighbour_score(values: np.ndarray, labels: np.ndarray) -> float:
    keys = pd.factorize(values)[0] if values.dtype == object else values
    ordered = labels[np.argsort(keys, kind="stable")]
    counts = np.bincount(ordered)
    hits = np.bincount(ordered[1:], weights=ordered[1:] == ordered[:-1], minlength=len(counts))
    # Even in perfect order, each class's first row follows one of another class.
    return float(np.mean(hits[counts > 1] / (counts[counts > 1] - 1)))


def _holds_groups(column: Column, values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether many repeated values have one label each, in no order that a threshold follows."""
    filled = ~gaps(values)
    if not filled.any() or not is_code(column, values[filled]):
        return False
    codes, distinct = pd.factorize(values[filled], sort=True)
    label_of = np.zeros(len(distinct), dtype=labels.dtype)
    label_of[codes] = labels[filled]
    many = FEW_VALUES < len(distinct) <= len(codes) / 2
    mixed = np.count_nonzero(np.diff(label_of)) > FEW_VALUES // 2
    return bool(many and mixed and (label_of[codes] == labels[filled]).all())
