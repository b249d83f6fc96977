"""New rows. Their columns are the training table's, but they may be written in another way."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from symclass.tables.cells.column import Column, find_columns, read_column
from symclass.tables.cells.samples import (
    MOSTLY,
    SLASHED_DATE,
    Conventions,
    Texts,
    day_order,
    decimal_mark,
    holds_text,
    sample_texts,
)
from symclass.tables.cells.typed import as_array, common_length
from symclass.tables.cells.units import common_unit


def written_texts(column: Column, cells: Any) -> Texts:
    """A sample of a column of numbers or dates, if it is text."""
    wanted = column.kind in ("number", "date") and holds_text(cells)
    return sample_texts(cells) if wanted else Texts()


def conventions(columns: Sequence[Column], samples: Sequence[Texts]) -> Conventions:
    numbers, dates = (
        [texts for column, texts in zip(columns, samples, strict=True) if column.kind == kind]
        for kind in ("number", "date")
    )
    # If the training table had both orders, one column says nothing of another.
    one_order = len({column.day_first for column in columns} - {None}) < 2
    return Conventions(decimal_mark(numbers), day_order(dates) if one_order else None)


def as_written(column: Column, texts: Texts, shown: Conventions) -> Column:
    """The column as a table writes it that has these `texts` in it, and has `shown` so much."""
    if column.kind == "number":
        # A workbook keeps "$" in a format, which the same sheet saved as CSV spells out.
        plain = not column.unit and not column.percent
        unit = common_unit(texts, MOSTLY, fewest=1) if plain else column.unit
        return column._replace(unit=unit, decimal=shown.decimal or column.decimal)
    if shown.day_first is not None and any(map(SLASHED_DATE.match, texts)):
        return column._replace(day_first=shown.day_first)
    return column


def read_table(table: Any, columns: Sequence[Column]) -> tuple[list[np.ndarray], int]:
    """The values of some columns of a DataFrame or a dict, and the number of rows."""
    cells = [as_array(table[name]) for name in find_columns(table.keys(), columns)]
    n_rows = common_length(cells or [table[name] for name in table])
    samples = list(map(written_texts, columns, cells))
    shown = conventions(columns, samples)
    own = [as_written(column, texts, shown) for column, texts in zip(columns, samples, strict=True)]
    return list(map(read_column, cells, own)), n_rows
