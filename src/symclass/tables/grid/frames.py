"""Tables whose cells have types already: frames, records and arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from symclass.tables.errors import TableError
from symclass.tables.grid.layout import Grid, check_names
from symclass.tables.limits import check_size

_TABLES = "a pandas or Polars DataFrame, an Arrow table, a dict of columns or a list of dicts"


def read_frame(source: Any, layouts: Sequence[Sequence[str]] = ()) -> Grid:
    frame = _as_frame(source, layouts)
    check_size(*frame.shape)
    names = [str(name).strip() for name in frame.columns]
    check_names(names)
    if len(frame) == 0:
        raise TableError("The table has no rows.")
    numbers = pd.RangeIndex(1, len(frame) + 1, name="row")
    return Grid(frame.set_axis(names, axis="columns").set_axis(numbers), typed=True)


def _as_frame(source: Any, layouts: Sequence[Sequence[str]]) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, Mapping):
        one_row = source and all(map(pd.api.types.is_scalar, source.values()))
        return pd.DataFrame([source] if one_row else dict(source))
    if isinstance(source, np.ndarray | list | tuple):
        return _from_rows(source, layouts)

    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, narwhals.DataFrame):
        check_size(*frame.shape)
        return frame.to_pandas()
    raise TableError(f"A {type(source).__name__} is not a table; pass a file's path, {_TABLES}.")


def _from_rows(rows: Any, layouts: Sequence[Sequence[str]]) -> pd.DataFrame:
    is_array = isinstance(rows, np.ndarray)
    if is_array and rows.dtype.names and rows.ndim == 1:
        return pd.DataFrame(rows)
    if not is_array and all(isinstance(row, Mapping) or hasattr(row, "_fields") for row in rows):
        return pd.DataFrame(list(rows))
    cells = rows if is_array else np.array(rows, dtype=object)
    for names in layouts:
        if cells.shape[1:] == (len(names),):
            return pd.DataFrame(cells, columns=list(names)).infer_objects()
    problem = f"An array of shape {cells.shape} does not name its columns; pass {_TABLES}"
    if not layouts:
        raise TableError(f"{problem}, with the labels among the columns.")
    listed = ", ".join(map(repr, layouts[0][:12])) + ", ..." * (len(layouts[0]) > 12)
    raise TableError(f"{problem}, or rows of {len(layouts[0])} cells in the order {listed}.")
