"""A table's schema: each column's type and role, and what its training rows looked like."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from symclass.tables.drift import DriftMonitor, Profile
from symclass.tables.io import RawTable
from symclass.tables.notes import Note
from symclass.tables.parsers import Column, read_column
from symclass.tables.parsers.text import name_key
from symclass.tables.reading import ColumnReader, TableReader, Values


@dataclass(frozen=True)
class Schema:
    """Every column of a training table but its target, in the table's order."""

    columns: tuple[Column, ...]
    target: str = "y"
    profiles: dict[str, Profile] = field(default_factory=dict)  # of the predictors, by name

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
