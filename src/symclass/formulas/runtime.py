"""The NumPy functions that formulas call. Exported modules carry a copy of their source."""

import numpy as np


def protected_div(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(np.abs(b) > 0.001, np.divide(a, b), 1.0)


def protected_log(a: np.ndarray) -> np.ndarray:
    return np.where(np.abs(a) > 0.001, np.log(np.abs(a)), 0.0)


def smooth_div(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a / np.sqrt(1.0 + b * b)


def if_positive(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    return np.where(a > 0, b, c)


def if_negative(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    return np.where(a < 0, b, c)


def is_greater(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(a > b, 1.0, 0.0)


def is_less(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(a < b, 1.0, 0.0)


def is_equal(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(a == b, 1.0, 0.0)


def clip(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(a, b), c)


def side_by_side(scores: list, n_rows: int) -> np.ndarray:
    """One column for each class. A score that overflowed is made finite; an undefined one loses."""
    table = np.column_stack([np.broadcast_to(score, n_rows) for score in scores])
    return np.clip(np.nan_to_num(table, nan=-1e300), -1e300, 1e300)
