"""Read a CSV file or one of its relatives, whole or in batches."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from symclass.errors import TableError, option
from symclass.tables.io.layout import Body, Chunk, Row, find_header
from symclass.tables.io.typed import RawTable, check_size, open_binary

# Each separator, with the decimal mark that usually goes with it.
_SEPARATORS = {"\t": None, ";": ",", "|": None, ",": "."}
_TEXT_FORMATS = ("", ".csv", ".tsv", ".txt", ".tab", ".psv", ".dat", ".data")
BLOCK_CHARACTERS = 1 << 20  # A text file is parsed in blocks of about this length.


def format_of(path: Path) -> str:
    """Return a file's suffix in lower case, without any ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def unsupported_format(path: Path) -> TableError:
    return TableError(f"Cannot read {format_of(path)} files; save {path} as CSV, xlsx or Parquet.")


class DelimitedFile:
    """A CSV file or one of its relatives, gzipped or not.

    The separator is the one under which some row has most of the `expected` names. With
    `batch_cells` the file is read in batches of about that size. Without it the file is read whole,
    and must be within the limits of `check_size`.

    The file is parsed block by block. Arrow parses a block of regular rows. Python's csv module,
    which is ten times slower, parses any other block, because it can number the lines.
    """

    def __init__(
        self, path: Path, expected: Sequence[str], encoding: str, batch_cells: int | None = None
    ) -> None:
        with open_binary(path) as file:
            start = file.read(1024)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and encoding == "utf-8":
            encoding = "utf-16"
        elif b"\0" in start and format_of(path) not in _TEXT_FORMATS:
            raise unsupported_format(path)
        self._path = path
        self._encoding = encoding
        self._batch_cells = batch_cells
        self.n_lines = self._count_lines()

        candidates = []
        for separator in _SEPARATORS:
            with self._open() as file:
                # Not strict, because quotes look misplaced under the wrong separator.
                header = find_header(_parsed_rows(file, separator, strict=False), expected)
            if header:
                is_table = header.matches > 0 or len(header.cells) > 1
                score = header.matches, is_table, header.rows_alike
                candidates.append((score, separator, header))
        if not candidates:
            raise TableError(f"{path} is empty, or is not a table.")
        _, self._separator, self.header = max(candidates, key=lambda candidate: candidate[0])
        if batch_cells is None:
            check_size(self.n_lines - 1, len(self.header.cells))

    def tables(self, labelled: bool) -> Iterator[RawTable]:
        """Yield the file's batches, or its one table. `labelled` rows are for training."""

        def batches(body: Body) -> Iterator[RawTable]:
            return body.frames(self._chunks(body), self._batch_cells)

        body = Body(self.header, "line")
        tables = body.tables(batches(body), labelled, lambda: batches(Body(self.header, "line")))
        for table in tables:
            table.decimal = _SEPARATORS[self._separator]
            yield table

    def _count_lines(self) -> int:
        """Counting is far quicker than parsing, so an oversized file is refused here."""
        n_lines = n_bytes = 0
        has_last_break = True
        with open_binary(self._path) as file:
            for block in iter(lambda: file.read(1 << 20), b""):
                n_lines += _count(block, "\n") or _count(block, "\r")
                n_bytes += len(block)
                has_last_break = block.rstrip(b"\0").endswith((b"\n", b"\r"))
                if self._batch_cells is None:
                    check_size(rows=n_lines - 1, n_bytes=n_bytes)
        return n_lines + (not has_last_break)

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            file = io.TextIOWrapper(open_binary(self._path), self._encoding, newline="")
        except LookupError as error:
            raise TableError(f"There is no text encoding called {self._encoding!r}.") from error
        try:
            with file:
                if file.read(1) != "\N{ZERO WIDTH NO-BREAK SPACE}":  # It is the byte-order mark.
                    file.seek(0)
                yield file
        except UnicodeError as error:
            if format_of(self._path) not in _TEXT_FORMATS:
                raise unsupported_format(self._path) from error
            raise TableError(
                f"{self._path} is not {self._encoding} text; save it as UTF-8, or give its "
                f"{option('encoding')}, such as cp1252."
            ) from error

    def _chunks(self, body: Body) -> Iterator[Chunk]:
        # Each column of a block has a fixed cost, so a wide table gets longer blocks.
        block_length = BLOCK_CHARACTERS * (1 + len(self.header.cells) // 100)
        n_read = 0  # lines

        def rows_from(block: list[str], file: TextIO) -> Iterator[Row]:
            """Parse the lines of a block, and more of the file if a quoted cell runs on."""
            nonlocal n_read
            start = n_read

            def lines() -> Iterator[str]:
                nonlocal n_read
                for line in chain(block, file):
                    n_read += 1
                    yield line

            for line, cells in _parsed_rows(lines(), self._separator, True, start):
                yield line, cells
                if n_read >= start + len(block):
                    return

        with self._open() as file:
            n_read = len(list(islice(file, self.header.line - 1)))  # A title need not be valid CSV.
            yield from body.chunks(rows_from([file.readline()], file))
            for text in iter(lambda: file.read(block_length) + file.readline(), ""):
                cells = self._regular_cells(text.encode())
                if cells is None:
                    yield from body.chunks(rows_from(list(io.StringIO(text, newline="")), file))
                else:
                    yield Chunk(n_read + 1 + np.arange(len(cells)), cells)
                    n_read += len(cells)
                    body.n_trailing = 0

    def _regular_cells(self, block: bytes) -> pa.Table | None:
        """Parse a block with Arrow, or return None unless each line is a plain row of data."""
        if b'"' in block and not _has_regular_quotes(block, self._separator):
            return None
        names = list(map(str, range(len(self.header.cells))))
        try:
            cells = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(block) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
                ),
            )
        except pa.ArrowInvalid:  # Some row has the wrong length.
            return None
        if b" " in block and any(pc.any(pc.starts_with(c, " ")).as_py() for c in cells.columns):
            return None  # Python's parser drops spaces after a separator.
        last = self.header.named_width - 1
        if pc.index(cells.column(last), self.header.cells[last]).as_py() >= 0:
            return None  # The header may be repeated.
        blank_rows = cells
        for name in names:
            is_blank = pc.equal(pc.utf8_ltrim_whitespace(blank_rows[name]), "")
            if not pc.any(is_blank).as_py():
                return cells
            blank_rows = blank_rows.filter(is_blank)
        return None  # Some row is blank in every column.


def _parsed_rows(
    lines: Iterable[str], separator: str, strict: bool, n_before: int = 0
) -> Iterator[Row]:
    """Parse lines that follow `n_before` others. Unless `strict`, an error just ends the rows."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = n_before + 1
    try:
        for cells in reader:
            yield line, cells
            line = n_before + reader.line_num + 1
    except csv.Error as error:
        if strict:
            problem = "a stray quotation mark, or a cell that is too long"
            raise TableError(f"Line {line} has {problem} ({error}).") from error


def _count(block: bytes, character: str) -> int:
    """NumPy counts several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _has_regular_quotes(block: bytes, separator: str) -> bool:
    """Return whether quotes only enclose whole cells of one line. Arrow ignores a stray one."""
    characters = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    quotes = np.flatnonzero(characters == ord('"'))
    line_breaks = np.flatnonzero((characters == ord("\n")) | (characters == ord("\r")))
    if (quotes.searchsorted(line_breaks) % 2).any():  # A line ends within quotes.
        return False
    # These precede an opening quote or follow a closing one. A quote within a cell is doubled.
    neighbours = characters[np.r_[quotes[::2] - 1, quotes[1::2] + 1]].tobytes()
    return not neighbours.translate(None, f'{separator}"\r\n'.encode())
