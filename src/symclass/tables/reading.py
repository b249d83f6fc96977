"""`read_column` for a grid: quick for plain numbers, and with notes on what it did to a cell."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symclass.tables.cells import Column, read_column
from symclass.tables.cells.numbers import LIMIT
from symclass.tables.cells.samples import folded_texts, holds_text
from symclass.tables.cells.words import MISSING


def read_cells(
    cells: pd.Series, column: Column, where: Callable[[int], str]
) -> tuple[np.ndarray, list[str]]:
    """The values, and notes. Codes for a gap that the training table had need none."""
    if column.kind != "number":
        return read_column(cells, column, where), []
    plain, notes = _plain_numbers(cells, column), []
    if plain is None and holds_text(cells):
        limits = {text: n for text, n in folded_texts(cells).items() if LIMIT.match(text)}
        notes += [
            f"Column {column.name!r} holds limits such as {text!r} in {sum(limits.values()):,} of "
            "its rows; each is read as the number at its limit."
            for text in list(limits)[:1]
        ]
    values = read_column(cells if plain is None else plain, column._replace(far=()), where)
    coded = np.isin(values, column.gap_codes)
    if new := [
        code for code in np.unique(values[coded]) if code_text(code) not in column.gap_words
    ]:
        notes.append(gap_code_note(column, new, int(np.isin(values, new).sum())))
    return np.where(coded, np.nan, values), notes


def code_text(code: float) -> str:
    return f"{code:.15g}"


def gap_code_note(column: Column, codes: list[float], rows: int) -> str:
    return (
        f"Column {column.name!r} holds {' or '.join(map(code_text, codes))} in {rows:,} of its "
        "rows, far from its other values; that is read as a gap."
    )


def _plain_numbers(cells: pd.Series, column: Column) -> np.ndarray | None:
    """The floats that `read_column` would find cell by cell, if Arrow can find them at once."""
    if cells.dtype == np.float32:
        texts = pc.cast(pa.array(cells, from_pandas=True), pa.large_string())
    elif isinstance(cells.dtype, pd.StringDtype) and column.decimal == ".":
        texts = pa.array(cells, pa.large_string())
    else:
        return None
    empty = pc.is_in(pc.ascii_lower(texts), pa.array(MISSING, pa.large_string()))
    try:
        numbers = pc.cast(pc.if_else(empty, None, texts), pa.float64())
    except pa.ArrowInvalid:
        return None
    return np.array(numbers.to_numpy(zero_copy_only=False))
