"""Rows to fit and rows to score, as a classifier takes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from symclass.tables.cells import Column
from symclass.tables.columns import TypedTable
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

    def as_frames(self) -> "Fold":
        """With DataFrames, whose categories are those of the training rows."""

        def frame(X: Any) -> pd.DataFrame:
            typed = isinstance(X, TypedTable)
            return pd.DataFrame(
                dict(X.values) if typed else X, columns=[c.name for c in self.columns]
            )

        train, test = frame(self.X_train), frame(self.X_test)
        for name in (column.name for column in self.columns if column.kind == "category"):
            known = sorted(set(train[name]) - {""})
            for own in (train, test):
                own[name] = pd.Categorical(own[name].where(own[name].isin(known)), known)
        return replace(self, X_train=train, X_test=test)
