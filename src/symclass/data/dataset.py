"""A dataset in memory, and one split of it."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Fold:
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    columns: list[str]
    symbols: list[str] = field(default_factory=list)  # If given, the columns' text in a formula.


@dataclass(frozen=True)
class Dataset:
    X: np.ndarray  # (rows, features), float64
    y: np.ndarray  # (rows,), labels of any type
    columns: list[str]

    def fold(self, train: np.ndarray, test: np.ndarray) -> Fold:
        return Fold(self.X[train], self.y[train], self.X[test], self.y[test], self.columns)
