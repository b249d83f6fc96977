"""Which of a training table's columns become predictors, and the `Column` that each is given."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from symclass.tables import limits
from symclass.tables.cells import Column, read_column
from symclass.tables.cells.samples import (
    Conventions,
    Texts,
    day_order,
    decimal_mark,
    holds_text,
    sample_texts,
)
from symclass.tables.cells.words import name_key, tidy
from symclass.tables.checks.identifiers import names_groups, names_rows
from symclass.tables.columns import category_counts
from symclass.tables.doubts import dash_doubt
from symclass.tables.errors import CellNote, TableError, UnreadableCell
from symclass.tables.features import MAX_CATEGORIES, encode
from symclass.tables.gap_codes import with_gap_codes
from symclass.tables.grid import Grid
from symclass.tables.inference import are_padded_codes, category_column, infer_column
from symclass.tables.labelled import LabelledTable
from symclass.tables.reading import code_text, gap_code_note, read_cells
from symclass.tables.spellings import FEWEST_ROWS


class Wishes(NamedTuple):
    """The columns that the user has named."""

    categorical: Sequence[str]
    kept: Sequence[str]
    directed: Sequence[str]


class _Typed(NamedTuple):
    column: Column
    values: np.ndarray
    notes: list[str]


def add_predictors(table: LabelledTable, grid: Grid, names: list[str], wishes: Wishes) -> None:
    """Add each of these columns to the table's predictors, or to those that it leaves out."""
    samples = {name: sample_texts(grid.cells[name]) for name in names}
    written = [samples[name] for name in names if holds_text(grid.cells[name])]
    shown = Conventions(decimal_mark(written), day_order(written))
    keys, n_features = Counter(map(name_key, grid.cells)), 0
    for name in names:
        try:
            typed = _read(grid, name, samples[name], shown, wishes)
        except UnreadableCell as error:
            hint = ", or name the column in --categorical or --ignore."
            raise TableError(str(error).removesuffix(".") + hint) from None
        if not _is_left_out(table, grid, typed, name in (*wishes.kept, *wishes.categorical)):
            column, values, notes = _settled(grid.cells[name], typed, wishes)
            table.columns.append(column._replace(exact_name=keys[name_key(name)] > 1))
            table.values[name] = values
            table.notes += notes
            n_features += len(encode(0, column, values)) if column.kind == "category" else 1
            _check_encoded_size(n_features * len(values))
    if not table.columns:
        reasons = "".join(f"; {name!r}: {why}" for name, why in list(table.left_out.items())[:5])
        raise TableError(f"No column is left to predict {table.target!r} from{reasons}.")


def _read(grid: Grid, name: str, texts: Texts, shown: Conventions, wishes: Wishes) -> _Typed:
    cells = grid.cells[name]
    if name in wishes.categorical or (are_padded_codes(texts) and name not in wishes.kept):
        column, notes = category_column(cells)
    else:
        column, notes = infer_column(grid, name, texts, shown)
    values, remarks = read_cells(cells, column, grid.where)
    notes += remarks + dash_doubt(column, cells, values)
    return _Typed(column, values, list(map(CellNote, notes)))


def _is_left_out(table: LabelledTable, grid: Grid, typed: _Typed, wanted: bool) -> bool:
    """If it is, the table is told why."""
    (column, values, notes), name = typed, typed.column.name
    if name in grid.uncomputed:
        table.left_out[name] = "formulas with no stored value"
        table.notes.append(f"{grid.uncomputed_problem(name)} Until then it is left out.")
    elif len(pd.unique(values)) == 1:
        table.left_out[name] = "empty, or the same in every row"
        table.notes += [note for note in notes if "spellings such as" in note]
    elif not wanted and (names_groups(column, values) or names_rows(column, values)):
        text = column.kind == "category" and not names_groups(column, values)
        table.left_out[name] = "looks like an identifier" + " or free text" * text
        table.identifiers[name] = column, values
        table.notes += [note for note in notes if "mixes numbers" in note]
        table.notes.append(f"Column {name!r} {table.left_out[name]}, and is left out (see --keep).")
    return name in table.left_out


def _settled(cells: pd.Series, typed: _Typed, wishes: Wishes) -> _Typed:
    """The column as a saved model will read it."""
    column, values, notes = typed
    if column.kind != "category":
        return typed if column.name in wishes.kept else _without_codes(typed)
    if column.name in wishes.directed and getattr(cells.dtype, "ordered", False):
        levels = read_column(cells.cat.categories.to_numpy(), column)
        return typed._replace(column=column._replace(categories=tuple(levels), ordered=True))
    counts = category_counts(values)
    common = tuple(name for name in column.categories if counts[name] >= FEWEST_ROWS)
    if rare := set(column.categories) - set(common):
        letters = {letter for name in rare for letter in tidy(name) if not letter.isascii()} - rare
        column = column._replace(categories=common, letters="".join(sorted(letters)))
        values = read_column(cells, column)
        notes.append(
            f"Column {column.name!r} has categories of fewer than {FEWEST_ROWS} rows "
            f"({len(rare):,}); they count as new ones, and no saved file names them."
        )
    if len(common) > MAX_CATEGORIES:
        notes.append(
            f"Column {column.name!r} has {len(common):,} categories; classifiers that take "
            f"only numbers tell the {MAX_CATEGORIES} commonest apart."
        )
    return _Typed(column, values, notes)


def _without_codes(typed: _Typed) -> _Typed:
    column, values, notes = typed
    column = with_gap_codes(column, values)
    coded = np.isin(values, column.gap_codes)
    if seen := np.unique(values[coded]).tolist():
        note = gap_code_note(column, seen, int(coded.sum())).removesuffix(".")
        notes = [*notes, f"{note} (see --keep)."]
    column = column._replace(gap_words=tuple(map(code_text, seen)))
    return _Typed(column, np.where(coded, np.nan, values), notes)


def _check_encoded_size(cells: int) -> None:
    if cells > limits.MAX_CELLS:
        raise TableError(
            f"With a column for each category, the table is past the limit of {limits.MAX_CELLS:,} "
            "cells; use fewer rows, or --ignore columns that have many categories."
        )
