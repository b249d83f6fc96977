"""Tables whose rows are not independent, although the user has not said so."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from symclass.tables.cells import Column
from symclass.tables.cells.typed import gaps

_BIRTH = re.compile(r"birth|born|(\b|_)dob(\b|_)", re.IGNORECASE)
_TIME_NAME = re.compile(
    r"t|time|timestamp|period|step|hour|day|week|month|quarter|year", re.IGNORECASE
)
_FEWEST_TIMES = 30
_STANDARD_ERRORS, _LEAST_CORRELATION = 4, 0.1


def group_numbers(values: np.ndarray) -> np.ndarray:
    """A row without an identifier is a group of its own."""
    numbers, distinct = pd.factorize(values)
    return np.where(gaps(values), len(distinct) + np.arange(len(values)), numbers)


def most_telling(identifiers: dict[str, np.ndarray], labels: np.ndarray) -> str:
    """Of some repeated identifiers, the one whose rows most often share their label."""

    def agreement(name: str) -> float:
        order = np.argsort(numbers := group_numbers(identifiers[name]), kind="stable")
        same = np.diff(numbers[order]) == 0
        return float(np.mean(np.diff(labels[order])[same] == 0))

    return max(identifiers, key=agreement)


def is_time_series(column: Column, times: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the rows follow this column in time, and neighbours in it share their label.

    A date that is just a predictor is scattered, or its effect is a trend and no more.
    """
    dated = column.kind == "date" or (column.kind == "number" and _TIME_NAME.fullmatch(column.name))
    if not dated or _BIRTH.search(column.name) or np.isnan(times).any():
        return False
    moments, sizes = np.unique(times, return_counts=True)
    if len(moments) < _FEWEST_TIMES:
        return False
    in_order = max(np.mean(np.diff(times) >= 0), np.mean(np.diff(times) <= 0)) > 0.95
    if not (in_order or (_are_alike(np.diff(moments)) and _are_alike(sizes))):
        return False
    shuffled = np.random.RandomState(0).permutation(len(times))  # Equal times have no order.
    ordered = labels[shuffled][np.argsort(times[shuffled], kind="stable")]
    least = max(_STANDARD_ERRORS / len(times) ** 0.5, _LEAST_CORRELATION)
    commonest = np.argsort(-np.bincount(labels), kind="stable")[:3]
    return any(_persistence(1.0 * (ordered == k)) > least for k in commonest)


def _are_alike(values: Sequence[float] | np.ndarray) -> bool:
    """Months differ by a tenth, and working days skip the weekends."""
    return bool(np.mean(np.isclose(values, np.median(values), rtol=0.11)) > 0.7)


def _persistence(series: np.ndarray) -> float:
    """The correlation of neighbours, once the best rising or falling trend is taken out."""
    from scipy.optimize import isotonic_regression

    rests = (series - isotonic_regression(series, increasing=up).x for up in (True, False))
    rest = min(rests, key=lambda each: each @ each)
    return float(rest[1:] @ rest[:-1] / max(rest @ rest, 1e-12))
