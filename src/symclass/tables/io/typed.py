"""`RawTable`, the limits on its size, and the sources whose cells already have types.

Those are frames and records in memory, Parquet, Feather, JSON lines, Stata, SAS and SPSS.
"""

import gzip
import io
import json
import struct
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from symclass.errors import TableError, option
from symclass.tables.notes import Note, listed
from symclass.tables.parsers.text import category_key

# These admit PMLB's largest datasets, which have 1,025,010 rows or 55 million cells.
MAX_ROWS = 2_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 100_000_000
MAX_BYTES = 2_000_000_000
_TABLES = "a pandas or Polars DataFrame, an Arrow table, a dict of columns or a list of dicts"


class Stored(IntEnum):
    """What a workbook's cell stores. A column with several of these counts as the largest."""

    NUMBER = 1
    PERCENT = 2  # It stores 62.5, and shows 62.5%.
    FRACTION = 3  # It stores 0.625, and shows 62.5%.
    DATE = 4


@dataclass
class RawTable:
    """A table, or one batch of its rows, whose cells have not been parsed yet.

    The index of `cells` numbers the rows as the user sees them, and is named "line" or "row".
    """

    cells: pd.DataFrame
    notes: list[Note] = field(default_factory=list)
    typed: bool = False  # whether the source tells the text "1" from the number 1
    decimal: str | None = None  # the decimal mark that the file's format suggests
    offset: int = 0  # the number of rows in earlier batches
    is_last: bool = True  # whether no batch follows
    # The rest are by column name.
    stored: dict[str, Stored] = field(default_factory=dict)  # a workbook's columns that are no text
    uncomputed: dict[str, str] = field(default_factory=dict)  # the first formula with no value
    labels: dict[str, str] = field(default_factory=dict)  # Stata's, SAS's or SPSS's variable label
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by `category_key`

    def uncomputed_problem(self, name: str) -> str:
        """Return the message for a workbook's column whose formulas were never calculated."""
        return (
            f"Column {name!r} has formulas with no stored value, the first in cell "
            f"{self.uncomputed[name]}; open the workbook in a spreadsheet program and save it."
        )

    def check_computed(self, names: Iterable[str]) -> None:
        """Raise TableError if one of these columns has formulas that were never calculated."""
        for name in names:
            if name in self.uncomputed:
                raise TableError(self.uncomputed_problem(name))


def place_of(index: pd.Index, row: Any) -> str:
    """Name the row at this position of a `RawTable`'s index, as in "line 12"."""
    return f"{index.name} {index[row]}"


def check_size(rows: int = 0, columns: int = 0, n_bytes: int = 0) -> None:
    """Raise TableError if a table of at least this size is past a limit."""
    for size, limit, unit in [
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
        (n_bytes, MAX_BYTES, "bytes, uncompressed"),
    ]:
        if size > limit:
            raise TableError(f"The table is past the limit of {limit:,} {unit}; use a part of it.")


def check_names(names: Sequence[str]) -> None:
    """Raise TableError if two columns have the same name."""
    for name, count in Counter(names).items():
        if count > 1:
            raise TableError(f"The header has {count} columns named {name!r}; rename all but one.")


def open_binary(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def read_frame(source: Any, layouts: Sequence[Sequence[str]] = ()) -> RawTable:
    """Return a table in memory as a `RawTable`. `layouts` is as in `open_table`."""
    frame = as_frame(source, layouts)
    check_size(*frame.shape)
    names = [str(name).strip() for name in frame.columns]
    check_names(names)
    if len(frame) == 0:
        raise TableError("The table has no rows.")
    numbers = pd.RangeIndex(1, len(frame) + 1, name="row")
    return RawTable(frame.set_axis(names, axis="columns").set_axis(numbers), typed=True)


def as_frame(source: Any, layouts: Sequence[Sequence[str]] = ()) -> pd.DataFrame:
    """Return any table in memory as a pandas DataFrame. `layouts` is as in `open_table`."""
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, Mapping):
        is_one_row = source and all(map(pd.api.types.is_scalar, source.values()))
        return pd.DataFrame([source] if is_one_row else dict(source))
    if isinstance(source, np.ndarray | list | tuple):
        return _from_rows(source, layouts)

    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, narwhals.DataFrame):
        return from_arrow(frame.to_arrow())
    raise TableError(f"A {type(source).__name__} is not a table; pass a file's path, {_TABLES}.")


def single_row(source: Any) -> Mapping[Any, Any] | None:
    """Return the cells by name if `source` is one row, as a DataFrame or a dict; or else None."""
    if isinstance(source, list) and len(source) == 1:
        source = source[0]
    if isinstance(source, dict):
        return source if all(map(pd.api.types.is_scalar, source.values())) else None
    if not isinstance(source, pd.DataFrame) or len(source) != 1 or not source.columns.is_unique:
        return None
    cells = source.to_numpy(object)[0].tolist()
    for position, dtype in enumerate(source.dtypes.tolist()):
        # `to_numpy` has widened a float32, whose own precision tells what number it stands for.
        if dtype.kind == "f" and type(cells[position]) is float:
            n_bytes = getattr(dtype, "itemsize", 8)
            if n_bytes < 8:
                cells[position] = np.dtype(f"f{n_bytes}").type(cells[position])
    return dict(zip(source.columns.tolist(), cells, strict=True))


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
        raise TableError(f"{problem}, and include the target column.")
    order = listed(layouts[0], 12)
    raise TableError(f"{problem}, or rows of {len(layouts[0])} cells in the order {order}.")


def from_arrow(table: Any) -> pd.DataFrame:
    """Convert an Arrow table to a DataFrame.

    Integers get nullable types, because as floats the large ones would lose digits.
    """
    check_names(table.column_names)
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    frame = table.to_pandas(types_mapper=exact.get)
    return frame.reset_index([name for name in frame.index.names if name and name not in frame])


def _parquet(path: Path, _encoding: str) -> RawTable:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        return read_frame(from_arrow(file.read()))


def _feather(path: Path, _encoding: str) -> RawTable:
    import pyarrow.feather

    table = pyarrow.feather.read_table(path, memory_map=True)
    check_size(*table.shape)
    return read_frame(from_arrow(table))


def _json_lines(path: Path, encoding: str) -> RawTable:
    with io.TextIOWrapper(open_binary(path), encoding) as file:
        lines = islice(filter(str.strip, file), MAX_ROWS + 1)
        rows = [json.loads(line.removeprefix("\N{BYTE ORDER MARK}")) for line in lines]
    frame = pd.DataFrame(rows)
    # Beside a missing value, pandas turns integers into floats, which round the large ones.
    rounded = [
        name for name, cells in frame.select_dtypes(float).items() if cells.abs().max() >= 2**53
    ]
    if rounded:
        frame[rounded] = pd.DataFrame(rows, columns=rounded, dtype=object)
    return read_frame(frame)


def _statistical(function: str, path: Path, encoding: str) -> RawTable:
    """Read a Stata, SAS or SPSS file and its labels, with the named function of pyreadstat."""
    import pyreadstat

    try:
        with open_binary(path) as file:
            frame, metadata = getattr(pyreadstat, function)(
                file,
                row_limit=MAX_ROWS + 1,
                dates_as_pandas_datetime=True,
                encoding=None if encoding == "utf-8" else encoding,  # Most files name their own.
            )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(str(error)) from error
    table = read_frame(frame)
    table.labels = {name: label for name, label in metadata.column_names_to_labels.items() if label}
    table.value_labels = {
        name: {category_key(value): label for value, label in labels.items()}
        for name, labels in metadata.variable_value_labels.items()
    }
    return table


TYPED_FORMATS: dict[str, tuple[str, Callable[[Path, str], RawTable]]] = {
    ".parquet": ("Parquet", _parquet),
    ".pq": ("Parquet", _parquet),
    ".feather": ("Feather", _feather),
    ".arrow": ("Feather", _feather),
    ".jsonl": ("JSON lines", _json_lines),
    ".ndjson": ("JSON lines", _json_lines),
    ".dta": ("Stata", partial(_statistical, "read_dta")),
    ".sas7bdat": ("SAS", partial(_statistical, "read_sas7bdat")),
    ".xpt": ("SAS", partial(_statistical, "read_xport")),
    ".sav": ("SPSS", partial(_statistical, "read_sav")),
    ".zsav": ("SPSS", partial(_statistical, "read_sav")),
}


def read_typed_file(path: Path, suffix: str, encoding: str) -> RawTable:
    """Read a file whose `suffix` is one of the TYPED_FORMATS, or raise TableError."""
    name, read = TYPED_FORMATS[suffix]
    check_size(n_bytes=path.stat().st_size)
    try:
        with warnings.catch_warnings(action="ignore"):  # They concern parts that are not read.
            return read(path, encoding)
    except (TableError, MemoryError):
        raise
    except UnicodeError as error:
        problem = f"The text in {path} is not {encoding}; give its {option('encoding')}."
        raise TableError(problem) from error
    except (pa.ArrowException, ValueError, TypeError, LookupError, struct.error) as error:
        raise TableError(f"{path} is not a {name} file, or is damaged.") from error
