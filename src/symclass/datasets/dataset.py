"""A dataset in memory."""

from dataclasses import dataclass

import numpy as np

from symclass.tables.cells import Column
from symclass.tables.fold import Fold


@dataclass(frozen=True)
class Dataset:
    X: np.ndarray  # (rows, features), float64
    y: np.ndarray  # (rows,), labels of any type
    columns: list[str]

    def fold(self, train: np.ndarray, test: np.ndarray) -> Fold:
        columns = [Column(name, "number") for name in self.columns]
        return Fold(self.X[train], self.y[train], self.X[test], self.y[test], columns)

    def notes(self, quoting: bool = False) -> list[str]:
        """On how it was read. Those that quote cells are not to be published."""
        return []
