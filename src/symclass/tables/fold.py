"""Rows to fit and rows to score, as a classifier takes them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Fold:
    X_train: Any  # (rows, features) of float64, or a DataFrame after `taken`
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray
    columns: list[str]
    symbols: list[str] = field(default_factory=list)  # If given, the columns' text in a formula.
    features: list[Any] = field(default_factory=list)  # How a user's table was encoded.
    frames: Callable[[], "Fold"] | None = None

    def taken(self, frames: bool) -> "Fold":
        """With `frames`, the same rows for a classifier that takes gaps and categories."""
        return self.frames() if frames and self.frames else self
