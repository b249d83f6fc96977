"""Open a file, or a table in memory, as raw cells under a header.

`text` reads CSV and its relatives, `workbook` reads spreadsheets, and `typed` reads frames and
the file formats that store a type for each column. `layout` finds the header and the data in a text
file or a sheet.
"""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from symclass.errors import TableError
from symclass.tables.io.text import DelimitedFile, format_of, unsupported_format
from symclass.tables.io.typed import TYPED_FORMATS, RawTable, Stored, read_frame, read_typed_file
from symclass.tables.io.workbook import WORKBOOK_FORMATS, read_workbook

__all__ = ["Batches", "RawTable", "Stored", "open_batches", "open_table"]

# These formats are refused by name, because they may decode as text without being a table. Any
# other unknown format is refused when it fails to decode.
_UNSUPPORTED_FORMATS = """
    .numbers .zip .bz2 .xz .zst .7z .tar .json .xml .html .htm .arff .sql .yaml .yml .pdf .rtf
""".split()  # noqa: SIM905
BATCH_CELLS = 500_000  # A batch of a text file holds about this many cells.


class Batches(NamedTuple):
    """A table that can be read in batches of rows, any number of times."""

    read: Callable[[], Iterator[RawTable]]  # Each call starts again from the first row.
    n_rows: int  # For a text file this is the number of lines below the header.


def open_table(
    source: Any,
    expected: Sequence[str],
    encoding: str = "utf-8",
    layouts: Sequence[Sequence[str]] = (),
    labelled: bool = False,
) -> RawTable:
    """Return all cells of a file or of a table in memory, or raise TableError.

    Parameters
    ----------
    source : path or table in memory
    expected : column names
        They help to find a file's header, and a workbook's sheet.
    encoding : str
        The encoding of a text file.
    layouts : lists of column names
        An array has no header, so it takes the first of these lists that has its width.
    labelled : bool
        Whether the rows are for training, and not for prediction.
    """
    if not isinstance(source, str | os.PathLike):
        return read_frame(source, layouts)
    path = Path(source)
    with _reading(path):
        if format_of(path) in WORKBOOK_FORMATS:
            return read_workbook(path, expected, labelled)
        if format_of(path) in TYPED_FORMATS:
            return read_typed_file(path, format_of(path), encoding)
        [table] = DelimitedFile(path, expected, encoding).tables(labelled)
        return table


def open_batches(path: Path, expected: Sequence[str], encoding: str) -> Batches:
    """Open a file of rows to predict. The arguments are those of `open_table`.

    A text file is streamed, and may have any number of rows. Any other format is one batch.
    """
    if format_of(path) in (*WORKBOOK_FORMATS, *TYPED_FORMATS):
        table = open_table(path, expected, encoding)
        return Batches(lambda: iter([table]), len(table.cells))
    with _reading(path):
        file = DelimitedFile(path, expected, encoding, BATCH_CELLS)

    def read() -> Iterator[RawTable]:
        with _reading(path):
            yield from file.tables(labelled=False)

    return Batches(read, file.n_lines - file.header.line)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Refuse a path that cannot hold a table, and turn a failed read into a TableError."""
    if format_of(path) in _UNSUPPORTED_FORMATS:
        raise unsupported_format(path)
    try:
        if path.is_fifo() or path.is_char_device():
            raise TableError(f"{path} is a pipe or a device; save the table to a file first.")
        if path.stat().st_size == 0:
            raise TableError(f"{path} is empty.")
        yield
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise TableError(f"Cannot read {path}: {reason}.") from error
