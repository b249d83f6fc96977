"""A table for training: its classes and typed columns, and any rows of it for a classifier."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from symclass.tables.cells import Column
from symclass.tables.checks.drift import Profile, profile_of
from symclass.tables.columns import TypedTable
from symclass.tables.errors import CellNote, TableError
from symclass.tables.features import Feature, Gap, encode, feature_matrix, screened
from symclass.tables.fold import Fold
from symclass.tables.labels import class_position
from symclass.tables.names import all_named

Rows = np.ndarray | slice
ALL = slice(None)


@dataclass
class LabelledTable:
    """Rows are known by position. Those of a test table come after the training table's."""

    target: str
    classes: list[Any]
    codes: np.ndarray  # Each row's position in `classes`.
    notes: list[str]  # What the user should know about how the table was read.
    header: list[str]  # Every column but the target, in the table's order.
    lines: pd.Index  # Each row's number as its user sees it.
    columns: list[Column] = field(default_factory=list)  # The predictors.
    values: dict[str, np.ndarray] = field(default_factory=dict)  # By column, from `read_column`.
    left_out: dict[str, str] = field(default_factory=dict)  # The reason, by column.
    group: str | None = None
    groups: np.ndarray | None = None  # A number for each row, shared by those of one group.
    time: str | None = None
    times: np.ndarray | None = None  # Floats that grow with time.
    copies: np.ndarray | None = None  # A number for each row, shared by a row and its copies.
    recognised: bool = False  # Whether the group or the time was found, and not named.
    # The values of columns that name rows or groups of them, and are no predictors.
    identifiers: dict[str, tuple[Column, np.ndarray]] = field(default_factory=dict)
    n_test: int = 0
    weight: str | None = None
    weights: np.ndarray | None = None  # Of sampling: positive, with a mean of 1 in each table.
    by: str | None = None
    subgroups: pd.Categorical | None = None  # Each row's, by that column.
    order: list[Any] = field(default_factory=list)  # The labels of an ordered Categorical.

    @property
    def train_rows(self) -> np.ndarray:
        return np.arange(len(self.codes) - self.n_test)

    @property
    def test_rows(self) -> np.ndarray:
        return np.arange(len(self.codes) - self.n_test, len(self.codes))

    @property
    def together(self) -> np.ndarray | None:
        """A number for each row, shared by those that must stay on one side of a split."""
        return self.copies if self.groups is None else self.groups

    def columns_of(self, rows: Rows = ALL) -> dict[str, np.ndarray]:
        """The typed columns of some rows, by name."""
        return {name: values[rows] for name, values in self.values.items()}

    def weights_of(self, rows: Rows = ALL) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def features(self, rows: Rows = ALL) -> list[Feature]:
        """Inputs for a classifier of numbers, with medians and categories from `rows` alone."""
        cells = list(self.columns_of(rows).values())
        return [
            feature
            for j in np.flatnonzero(screened(cells, self.codes[rows])).tolist()
            for feature in encode(j, self.columns[j], cells[j])
        ] or [Gap(0)]

    def matrix(self, features: Sequence[Feature], rows: Rows = ALL) -> np.ndarray:
        """(rows, features), finite float64."""
        return feature_matrix(features, list(self.columns_of(rows).values()))

    def profiles(self, rows: Rows = ALL) -> dict[str, Profile]:
        return {c.name: profile_of(c, self.values[c.name][rows]) for c in self.columns}

    def fold(self, train: np.ndarray, test: np.ndarray, y: np.ndarray | None = None) -> Fold:
        """Rows to fit and rows to score, encoded as the first say. `y` stands in for `codes`."""
        y = self.codes if y is None else y
        train, test = np.asarray(train), np.asarray(test, dtype=np.intp)
        features = self.features(train)
        X_train, X_test = self.matrix(features, train), self.matrix(features, test)
        typed = partial(self._typed_fold, train, test, y)
        weights = self.weights_of(train), self.weights_of(test)
        return Fold(X_train, y[train], X_test, y[test], self.columns, features, typed, *weights)

    def column_names(self, names: Iterable[str] | str) -> list[str]:
        """The predictors that a user's names, or lists of names with commas, stand for."""
        found = all_named([*self.header, self.target], names)
        for name in found:
            if name not in self.values:
                reason = self.left_out.get(name, "it is the target")
                raise TableError(f"Column {name!r} is no predictor ({reason}).")
        return found

    def notes_to_hand_on(self) -> list[str]:
        """Of those that quote cells, it is only said which columns have them."""
        quoting = [note for note in self.notes if isinstance(note, CellNote)]
        names = [name for name in self.header if any(f"olumn {name!r}" in note for note in quoting)]
        about = f", on {', '.join(names[:8])}{' and more' * bool(names[8:])}" if names else ""
        withheld = (
            f"Notes that quote cells were printed, and are not kept here: {len(quoting)}{about}."
        )
        return [note for note in self.notes if note not in quoting] + [withheld] * bool(quoting)

    def class_position(self, label: Any) -> int:
        return class_position(self.classes, label)

    def _typed_fold(self, train: np.ndarray, test: np.ndarray, y: np.ndarray) -> Fold:
        X_train, X_test = (TypedTable(self.columns, self.columns_of(r)) for r in (train, test))
        weights = self.weights_of(train), self.weights_of(test)
        return Fold(X_train, y[train], X_test, y[test], self.columns, (), None, *weights)
