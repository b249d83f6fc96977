"""Read rows to predict, or to test on, as the training table's columns were read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from symclass.tables.cells.column import Column, find_columns
from symclass.tables.cells.numbers import PERCENT
from symclass.tables.cells.rows import as_written, conventions, written_texts
from symclass.tables.cells.samples import Conventions, Texts, decimal_mark, holds_text, sample_texts
from symclass.tables.cells.typed import gaps
from symclass.tables.cells.units import is_currency, shown_unit
from symclass.tables.cells.words import MISSING, PLAIN_NUMBER, fold
from symclass.tables.checks.drift import Profile, drift_notes
from symclass.tables.doubts import bare_doubt, dash_doubt, date_doubts, decimal_doubt
from symclass.tables.grid import Grid, Stored
from symclass.tables.reading import read_cells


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
    samples = {name: written_texts(column, grid.cells[name]) for name, column in found.items()}
    shown = conventions(columns, list(samples.values()))
    values, notes = {}, list(grid.notes)
    for name, column in found.items():
        cells = grid.cells[name]
        own, doubts = _as_written(grid, name, column, samples[name], shown)
        typed, remarks = read_cells(cells, own, grid.where)
        values[column.name] = typed = _rescaled(typed, column, grid.stored.get(name))
        notes += doubts + remarks
        if profile := (profiles or {}).get(column.name):
            notes += _scale_doubts(column, profile, grid, name)
            notes += dash_doubt(column, cells, typed) if profile.gaps == 0 else []
            notes += drift_notes(column, profile, typed)
    return NewRows(values, len(grid.cells), notes + _blank_notes(grid, values))


def _as_written(
    grid: Grid, name: str, column: Column, texts: Texts, shown: Conventions
) -> tuple[Column, list[str]]:
    """With what a file's format adds to its cells, and with notes on any doubt."""
    if column.kind != "number":
        return as_written(column, texts, shown), date_doubts(column.name, texts)
    decimal = "." if name in grid.stored else shown.decimal
    # Commas between cells suggest a point, unless another column shows the training table's comma.
    overruled = decimal is None and texts and (grid.decimal, column.decimal) == (".", ",")
    if overruled and decimal_mark(sample_texts(cells) for _, cells in grid.cells.items()) == ",":
        decimal, overruled = ",", False
    own = as_written(column, texts, Conventions("." if overruled else decimal))
    notes = bare_doubt(own, texts)
    notes += [] if decimal else decimal_doubt(own, texts, "," if overruled else grid.decimal)
    if own.unit != column.unit and not is_currency(own.unit):
        notes.append(
            f"Column {column.name!r} is in {shown_unit(own.unit)!r}, which the training table did "
            "not name; its numbers are taken as they stand."
        )
    return own, notes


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
    if column.kind == "duration" and any(map(_is_bare, sample_texts(cells))):
        return [f"Column {column.name!r} holds plain numbers, which are read as {column.unit}."]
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


def _is_bare(text: str) -> bool:
    return bool(PLAIN_NUMBER.fullmatch(text) and float(text))


def _blank_notes(grid: Grid, values: dict[str, np.ndarray]) -> list[str]:
    """A note on a row of nothing but gaps, such as dashes under the header, which is no case."""
    if len(values) < 2:
        return []
    unread = np.flatnonzero(np.logical_and.reduce([gaps(column) for column in values.values()]))
    for row, cells in zip(unread.tolist(), grid.cells.iloc[unread[:100]].to_numpy(), strict=False):
        if all(fold(cell) in MISSING for cell in cells):
            return [f"There is no value at all in {grid.where(row)}; it is read as a row of gaps."]
    return []
