"""Read rows to predict, or to test on, as the training table's columns were read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from symclass.tables.cells import Column, find_columns, read_column
from symclass.tables.cells.numbers import PERCENT
from symclass.tables.cells.words import MISSING, fold
from symclass.tables.checks.drift import Profile, drift_notes
from symclass.tables.columns import gaps
from symclass.tables.doubts import bare_doubt, dash_doubt, date_doubts, decimal_doubt
from symclass.tables.grid import Grid, Stored
from symclass.tables.samples import (
    MOSTLY,
    SLASHED_DATE,
    Texts,
    day_order,
    decimal_mark,
    holds_text,
    sample_texts,
)
from symclass.tables.units import common_unit, is_currency, shown_unit

_Reading = tuple[Column, list[str]]  # A column as this table writes it, and notes on any doubt.


class NewRows(NamedTuple):
    values: dict[str, np.ndarray]  # Typed columns, under their training names.
    n_rows: int
    notes: list[str]


def read_new_rows(
    grid: Grid, columns: Sequence[Column], profiles: Mapping[str, Profile] | None = None
) -> NewRows:
    """The columns are typed as in training, but this table may write them in its own way."""
    found = dict(zip(find_columns(grid.cells, columns), columns, strict=True))
    grid.check_computed(found)
    readings = _readings(grid, found)
    values, notes = {}, list(grid.notes)
    for name, column in found.items():
        cells, (own, doubts) = grid.cells[name], readings.get(name, (column, []))
        typed = _rescaled(read_column(cells, own, grid.where), column, grid.stored.get(name))
        values[column.name] = typed
        notes += doubts
        if profile := (profiles or {}).get(column.name):
            notes += _scale_doubts(column, profile, grid, name)
            notes += dash_doubt(column, cells, typed) if profile.gaps == 0 else []
            notes += drift_notes(column, profile, cells, typed)
    return NewRows(values, len(grid.cells), notes + _blank_notes(grid, values))


def _readings(grid: Grid, found: dict[str, Column]) -> dict[str, _Reading]:
    """How the columns of numbers and dates are written here, if they are text."""
    numbers, dates = (
        {
            name: sample_texts(grid.cells[name])
            for name, column in found.items()
            if column.kind == kind and holds_text(grid.cells[name])
        }
        for kind in ("number", "date")
    )
    decimal = decimal_mark(numbers.values())
    # If the training table had both orders, one column says nothing of another.
    one_order = len({found[name].day_first for name in dates} - {None}) < 2
    day_first = day_order(dates.values()) if one_order else None
    return {
        name: _as_number(found[name], texts, "." if name in grid.stored else decimal, grid.decimal)
        for name, texts in numbers.items()
    } | {name: _as_date(found[name], texts, day_first) for name, texts in dates.items()}


def _as_number(column: Column, texts: Texts, decimal: str | None, usual: str | None) -> _Reading:
    """`decimal` is the mark that this table's numbers show, and `usual` that of its format."""
    notes = []
    # A workbook keeps "$" in a format, which the same sheet saved as CSV spells out.
    if not column.unit and not column.percent and (unit := common_unit(texts, MOSTLY, fewest=1)):
        column = column._replace(unit=unit)
        if not is_currency(unit):
            notes.append(
                f"Column {column.name!r} is in {shown_unit(unit)!r}, which the training table did "
                "not name; its numbers are taken as they stand."
            )
    # Only commas between cells settle the mark: semicolons are used with either.
    column = column._replace(decimal=decimal or ("." if usual == "." else column.decimal))
    notes += bare_doubt(column, texts)
    return column, notes + (decimal_doubt(column, texts, usual) if decimal is None else [])


def _as_date(column: Column, texts: Texts, day_first: bool | None) -> _Reading:
    if day_first is not None and any(map(SLASHED_DATE.match, texts)):
        column = column._replace(day_first=day_first)
    return column, date_doubts(column.name, texts)


def _rescaled(values: np.ndarray, column: Column, stored: Stored | None) -> np.ndarray:
    """A workbook's percentages, on the scale that the model learned."""
    if stored == Stored.FRACTION and PERCENT.fullmatch(column.unit):
        return np.round(100 * values, 12)
    if stored == Stored.PERCENT and column.percent:
        return np.round(values / 100, 14)
    return values


def _scale_doubts(column: Column, profile: Profile, grid: Grid, name: str) -> list[str]:
    """Notes on cells that have a scale of their own, where the training table's had none."""
    cells = grid.cells[name]
    if column.kind != "number" or column.percent or PERCENT.fullmatch(column.unit):
        return []
    if cells.dtype.kind == "m" and profile.quantiles:
        return [f"Column {column.name!r} held plain numbers in training; it is read in days."]
    fractions = profile.quantiles and max(map(abs, profile.quantiles[1:3])) <= 1
    if fractions or not holds_text(cells) or not any(map(PERCENT.search, sample_texts(cells))):
        return []
    return [
        f"Column {column.name!r} holds percentages, where training had plain numbers; "
        "50% is read as 0.5, so leave out the sign if it stood as 50."
    ]


def _blank_notes(grid: Grid, values: dict[str, np.ndarray]) -> list[str]:
    """A note on a row of nothing but gaps, such as dashes under the header, which is no case."""
    if len(values) < 2:
        return []
    unread = np.flatnonzero(np.logical_and.reduce([gaps(column) for column in values.values()]))
    for row, cells in zip(unread.tolist(), grid.cells.iloc[unread[:100]].to_numpy(), strict=False):
        if all(fold(cell) in MISSING for cell in cells):
            return [f"There is no value at all in {grid.where(row)}; it is read as a row of gaps."]
    return []
