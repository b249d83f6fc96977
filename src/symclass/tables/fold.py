"""Rows to fit and rows to score, as a classifier takes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symclass.tables.cells import Column
from symclass.tables.features import Feature


@dataclass(frozen=True)
class Fold:
    X_train: Any  # (rows, features) of float64, or a TypedTable after `taken`
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray
    columns: Sequence[Column]
    features: Sequence[Feature] = ()  # How the columns were encoded, if X is not they themselves.
    typed: Callable[[], "Fold"] | None = None
    w_train: np.ndarray | None = None  # Weights of sampling.
    w_test: np.ndarray | None = None

    def taken(self, frames: bool) -> "Fold":
        """With `frames`, the same rows for a classifier that takes gaps and categories."""
        return self.typed() if frames and self.typed else self
