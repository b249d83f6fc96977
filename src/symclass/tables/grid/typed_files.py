"""Files whose cells have types already."""

import struct
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from symclass.tables.errors import TableError
from symclass.tables.grid.frames import read_frame
from symclass.tables.grid.layout import Grid, check_names
from symclass.tables.limits import MAX_ROWS, check_size


def _parquet(path: Path, _encoding: str) -> pd.DataFrame:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        return _from_arrow(file.read())


def _feather(path: Path, _encoding: str) -> pd.DataFrame:
    import pyarrow.feather

    return _from_arrow(pyarrow.feather.read_table(path, memory_map=True))


def _from_arrow(table: Any) -> pd.DataFrame:
    check_size(*table.shape)
    check_names(table.column_names)
    # As floats, which a gap would make them, long identifiers would lose digits.
    frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame.reset_index([name for name in frame.index.names if name and name not in frame])


def _stata(path: Path, _encoding: str) -> pd.DataFrame:
    with pd.read_stata(path, iterator=True) as reader:
        frame = reader.read(MAX_ROWS + 1)
    # A label on some of a column's numbers, such as "refused" on 99, does not make it categories.
    levels = {name: cells.cat.categories for name, cells in frame.select_dtypes("category").items()}
    return frame.astype({n: object for n, own in levels.items() if own.inferred_type != "string"})


def _sas(path: Path, encoding: str) -> pd.DataFrame:
    frame = pd.read_sas(path, encoding=encoding)
    return frame.replace(2.0**-260, 0.0)  # pandas reads a transport file's 0 as this.


def _json_lines(path: Path, encoding: str) -> pd.DataFrame:
    as_they_are: dict[str, Any] = {"dtype": False, "convert_dates": False, "precise_float": True}
    return pd.read_json(path, lines=True, nrows=MAX_ROWS + 1, encoding=encoding, **as_they_are)


TYPED_FORMATS = {
    suffix: (name, read)
    for suffixes, name, read in [
        (".parquet .pq", "Parquet", _parquet),
        (".feather .arrow", "Feather", _feather),
        (".dta", "Stata", _stata),
        (".sas7bdat .xpt", "SAS", _sas),
        (".jsonl .ndjson", "JSON lines", _json_lines),
    ]
    for suffix in suffixes.split()
}


def read_typed_file(path: Path, suffix: str, encoding: str) -> Grid:
    name, read = TYPED_FORMATS[suffix]
    check_size(n_bytes=path.stat().st_size)
    try:
        with warnings.catch_warnings(action="ignore"):  # About labels and other parts not read.
            frame = read(path, encoding)
    except TableError:
        raise
    except UnicodeError as error:
        raise TableError(f"The text in {path} is not {encoding}; name its --encoding.") from error
    except (pa.ArrowException, ValueError, LookupError, StopIteration, struct.error) as error:
        raise TableError(f"{path} is not a {name} file, or is damaged.") from error
    return replace(read_frame(frame), knows_order=suffix != ".dta")
