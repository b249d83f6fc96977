"""A table's `Schema`, its parsed `Dataset` and `Fold`s, and the `Inspection` that shows them."""

import html
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symclass.errors import TableError
from symclass.tables.display import described, shown
from symclass.tables.drift import DriftMonitor, Profile, profile_of
from symclass.tables.encode import Feature, Indicator, encode, feature_matrix, screened
from symclass.tables.io import RawTable
from symclass.tables.notes import Note
from symclass.tables.overrides import columns_yaml, resolve_names
from symclass.tables.parsers import Column, read_column
from symclass.tables.parsers.text import name_key
from symclass.tables.reading import ColumnReader, TableReader, Values


@dataclass(frozen=True)
class Schema:
    """Every column of a training table but its target, in the table's order."""

    columns: tuple[Column, ...]
    target: str = "y"
    profiles: dict[str, Profile] = field(default_factory=dict)  # of the predictors, by name
    missing_labels: tuple[str, ...] = ()  # the target's values that the user declared as missing

    @classmethod
    def of(cls, columns: Iterable[Column], target: str = "y") -> "Schema":
        """Return the columns' schema, in which names that differ only in case match exactly."""
        columns = list(columns)
        keys = Counter(name_key(column.name) for column in columns)
        marked = (column._replace(exact_name=keys[name_key(column.name)] > 1) for column in columns)
        return cls(tuple(marked), target)

    @cached_property
    def predictors(self) -> list[Column]:
        return [column for column in self.columns if column.is_predictor]

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def name_of(self, role: str) -> str | None:
        """Return the name of the group, the time or the weight, if the table has one."""
        return next((column.name for column in self.columns if column.role == role), None)

    def to_yaml(self) -> str:
        """Return the text of a columns.yaml with which a table is read into this schema again."""
        return columns_yaml(self.columns, self.target, self.missing_labels)

    def transform(
        self, table: RawTable, columns: Sequence[Column] | None = None
    ) -> tuple[Values, list[Note]]:
        """Read new rows. They have the training table's types, but may be written in another way.

        Returns the values of `columns`, by default all predictors, and notes on how they were read
        and on how they differ from the training rows.
        """
        reader = TableReader(self.predictors if columns is None else columns, self.profiles)
        return reader.read(table), reader.notes()


class RowReader:
    """A short cut past `Schema.transform` for one ordinary row, as a web service would send it."""

    def __init__(self, columns: Sequence[Column], profiles: Mapping[str, Profile]) -> None:
        self._columns = [
            (
                column,
                set(column.missing_numbers),
                DriftMonitor(column, profiles.get(column.name, Profile(None))),
            )
            for column in columns
        ]

    def read(self, row: Mapping[Any, Any]) -> Values | None:
        """Return the values of a row's cells, or None if `transform` might have a note on it.

        That includes cells whose reading depends on other cells, such as numbers written as text.
        """
        values = {}
        n_missing = 0
        for column, missing_numbers, monitor in self._columns:
            if column.name not in row:
                return None
            cell = row[column.name]
            if column.kind == "number" and isinstance(cell, float | int):
                value = float(cell)
            elif _is_unambiguous(cell, column):
                value = _read_cell(cell, column)
            else:
                return None
            if value in missing_numbers or not monitor.is_ordinary(value):
                return None
            n_missing += value == "" or value != value
            values[column.name] = np.array([value], object if column.kind == "category" else float)
        return values if n_missing < len(values) else None


def _is_unambiguous(cell: Any, column: Column) -> bool:
    """Return whether a cell can be parsed alone, without conventions inferred from other cells.

    Text that holds a number, a duration, or a date that does not start with its year needs those.
    """
    if column.kind == "number":
        return cell is None or (isinstance(cell, np.number) and cell.dtype.kind != "m")
    if column.kind == "date" and isinstance(cell, str):
        return cell[:4].isdigit()  # The year comes first.
    return column.kind != "duration"


@lru_cache(maxsize=4096, typed=True)
def _read_cell(cell: Any, column: Column) -> Any:
    """Return one cell's value. A missing-value code stays as it is, for the caller to notice."""
    return read_column([cell], column._replace(code_limits=())).item()


def read_cells(table: RawTable, cells: pd.Series, column: Column) -> np.ndarray:
    """Return the values of one of a training table's columns, as `read_column` does."""
    return ColumnReader(column).read(cells, table.stored.get(column.name))


def column_record(column: Column) -> dict[str, Any]:
    """Return the fields of a column that differ from their defaults."""
    defaults = Column._field_defaults
    return {
        key: value for key, value in column._asdict().items() if value != defaults.get(key, ...)
    }


Rows = np.ndarray | slice
ALL = slice(None)


class Dependence(NamedTuple):
    """A column whose rows are not independent, so that validation must split the rows by it."""

    column: str | None  # None where the groups are a row and its copies
    role: str  # "group" or "time"
    keys: np.ndarray  # (rows,) group numbers from 0, or floats that grow with time
    placed: np.ndarray  # (rows,) False where the cell is empty. Such a row is in no fold.


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows that a `Schema` has read. The rows of any test table follow the training rows."""

    schema: Schema
    values: Values  # of the predictors
    n_rows: int
    y: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # positions in `classes`
    classes: list[Any] = field(default_factory=list)
    class_order: list[Any] = field(default_factory=list)  # the labels of an ordered Categorical
    weights: np.ndarray | None = None  # sampling weights, with a mean of 1 in each table
    dependence: Dependence | None = None
    possible_dependence: Dependence | None = None  # a predictor that may be a group or a time
    subgroups: pd.Series | None = None  # categorical, and named after its column
    lines: pd.Index = field(default_factory=lambda: pd.Index([]))  # as the user numbers the rows
    n_test: int = 0
    notes: list[Note] = field(default_factory=list)
    matrix: np.ndarray | None = None  # the values as one array, if they need no encoding

    @classmethod
    def from_arrays(cls, X: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> "Dataset":
        """Return a dataset of finite numbers, (rows, columns), which classifiers get unencoded."""
        classes, y = np.unique(labels, return_inverse=True)
        schema = Schema(tuple(map(Column, names)))
        return cls(schema, dict(zip(names, X.T, strict=True)), len(X), y, [*classes], matrix=X)

    @property
    def columns(self) -> list[Column]:
        return self.schema.predictors

    @property
    def labels(self) -> np.ndarray:
        return np.array(self.classes)[self.y]

    @property
    def groups(self) -> np.ndarray | None:
        """Each row's group, (rows,), or None. A group stays on one side of every split."""
        dependence = self.dependence
        return dependence.keys if dependence and dependence.role == "group" else None

    @property
    def times(self) -> np.ndarray | None:
        dependence = self.dependence
        return dependence.keys if dependence and dependence.role == "time" else None

    @property
    def train_rows(self) -> np.ndarray:
        return np.arange(self.n_rows - self.n_test)

    @property
    def test_rows(self) -> np.ndarray:
        return np.arange(self.n_rows - self.n_test, self.n_rows)

    def columns_of(self, rows: Rows = ALL) -> Values:
        return {name: values[rows] for name, values in self.values.items()}

    def weights_of(self, rows: Rows = ALL) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def groups_of(self, rows: Rows = ALL) -> np.ndarray | None:
        return None if self.groups is None else self.groups[rows]

    def features(self, rows: Rows = ALL) -> list[Feature]:
        """Fit the encoder on `rows` alone, and return its features."""
        cells = list(self.columns_of(rows).values())
        features = []
        for j in np.flatnonzero(screened(cells, self.y[rows])).tolist():
            features += encode(j, self.columns[j], cells[j])
        return features or [Indicator(0)]  # A classifier needs at least one feature.

    def encoded(self, features: Sequence[Feature], rows: Rows = ALL) -> np.ndarray:
        """Return the values of `features` in these rows, (rows, features)."""
        return feature_matrix(features, list(self.columns_of(rows).values()))

    def as_matrix(self) -> np.ndarray:
        """Return all rows as numbers, to describe the table. Fits must use `fold` instead."""
        return self.encoded(self.features()) if self.matrix is None else self.matrix

    def profiled_schema(self, rows: Rows = ALL) -> Schema:
        """Return the schema, with a profile of each predictor in these rows."""
        groups = self.groups_of(rows)
        profiles = {
            column.name: profile_of(column, self.values[column.name][rows], groups)
            for column in self.columns
        }
        return replace(self.schema, profiles=profiles)

    def predictor_names(self, names: Iterable[str] | str) -> list[str]:
        """Return the predictors that a user's names mean. Other columns raise TableError."""
        columns = self.schema.by_name
        resolved = resolve_names([*columns, self.schema.target], names)
        for name in resolved:
            if name not in self.values:
                reason = columns[name].reason if name in columns else "it is the target"
                raise TableError(f"Column {name!r} is not one of the predictors ({reason}).")
        return resolved

    def fold(self, train: np.ndarray, test: np.ndarray, y: np.ndarray | None = None) -> "Fold":
        """Return the `train` and `test` rows, encoded by an encoder that is fitted on `train`.

        If `y` is given, it replaces the encoded labels.
        """
        y = self.y if y is None else y
        train, test = np.asarray(train), np.asarray(test, dtype=np.intp)
        if self.matrix is not None:
            return Fold(self, train, test, self.matrix[train], y[train], self.matrix[test], y[test])
        features = self.features(train)
        X_train, X_test = self.encoded(features, train), self.encoded(features, test)
        weights = self.weights_of(train), self.weights_of(test)
        return Fold(self, train, test, X_train, y[train], X_test, y[test], features, *weights)


class Fold(NamedTuple):
    """The arguments of one `fit` and one `predict`."""

    dataset: Dataset
    train: np.ndarray  # the dataset's rows
    test: np.ndarray
    X_train: Any  # (rows, features) of float64; see also `unencoded` and `as_frames`
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray
    features: Sequence[Feature] = ()  # how X encodes the columns; empty if X holds them as they are
    w_train: np.ndarray | None = None
    w_test: np.ndarray | None = None

    def unencoded(self) -> "Fold":
        """Return the same rows as datasets, for a classifier that encodes columns itself."""
        if not self.features:
            return self
        X_train, X_test = (
            Dataset(self.dataset.schema, self.dataset.columns_of(rows), len(rows))
            for rows in (self.train, self.test)
        )
        return self._replace(X_train=X_train, X_test=X_test, features=())

    def as_frames(self) -> "Fold":
        """Return the same rows as DataFrames, whose categories are those of the training rows."""
        train = pd.DataFrame(self.dataset.columns_of(self.train))
        test = pd.DataFrame(self.dataset.columns_of(self.test))
        for column in self.dataset.columns:
            if column.kind == "category":
                known = sorted(set(train[column.name]) - {""})
                for frame in (train, test):
                    cells = frame[column.name]
                    frame[column.name] = pd.Categorical(cells.where(cells.isin(known)), known)
        return self._replace(X_train=train, X_test=test, features=())


@dataclass(frozen=True, repr=False)
class Inspection:
    """What `inspect` returns. Printing it gives the command's output."""

    dataset: Dataset

    @property
    def columns(self) -> pd.DataFrame:
        """A row for each column but the target: its `column`, `type`, `role` and `reason`."""
        rows = [
            (column.name, column.kind, column.role, _reason(column))
            for column in self.dataset.schema.columns
        ]
        return pd.DataFrame(rows, columns=["column", "type", "role", "reason"])

    @property
    def notes(self) -> list[Note]:
        """How the table was read, and what could make its scores misleading."""
        return self.dataset.notes

    def __repr__(self) -> str:
        dataset = self.dataset
        rows = [["Column", "Type", "Role", "Reason"], *self.columns.to_numpy().tolist()]
        rows = [["".join(filter(str.isprintable, cell)) for cell in row] for row in rows]
        widths = [min(max(map(len, cells)), 40) for cells in zip(*rows, strict=True)]
        lines = [
            f"{dataset.n_rows:,} rows. The target {dataset.schema.target!r} has "
            f"{len(dataset.classes)} classes.",
            "",
            *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        ]
        if self.notes:
            lines += ["", *(f"Note: {item}" for item in self.notes)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _reason(column: Column) -> str:
    """Say why a column has its role or, for an ordinary predictor, why it has its type."""
    if column.role != "predictor":
        return column.reason + ("; it is a predictor too" if column.keep else "")
    if column.kind == "category":
        holds = f"text or codes, of which {len(column.categories):,} are common enough to use"
    elif column.kind == "boolean":
        holds = f"only {shown(column, True)!r} and {shown(column, False)!r}"
    else:
        kind, comma, details = described(column).partition(",")
        holds = f"{kind}s{comma}{details}"
    if column.codes:
        holds += f"; {' or '.join(f'{code:.15g}' for code in column.codes)} may mean unknown"
    return f"it holds {holds}" + (f"; {column.reason}" if column.reason else "")
