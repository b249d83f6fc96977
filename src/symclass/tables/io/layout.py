"""Find a table in rows of text, from a CSV file or from a workbook's sheet.

People put more than a table in a file: a title above the header, units below it, blank lines, and
totals at the end. `find_header` finds the header, and `Body` collects the rows of data below it,
with a note on everything that it leaves out.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import mode
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from symclass.errors import TableError
from symclass.tables.io.typed import RawTable, check_names, check_size
from symclass.tables.notes import Note, note
from symclass.tables.parsers.arrays import MOSTLY
from symclass.tables.parsers.numbers import LIMIT, parse_number, unit_of
from symclass.tables.parsers.text import MISSING, PLAIN_NUMBER, fold, name_key
from symclass.tables.parsers.times import parse_date, parse_duration

Row = tuple[int, list[str]]  # The number of a line in the file, and its cells.

_TOTAL = re.compile(
    r"((grand|overall) )?(totals?|totale|totaal|totalt|sum|summe|gesamt|итого|合计|合計):?"
)
_CHUNK_CELLS = 500_000  # At most about this many cells are Python strings at one time.
_MAX_SUBHEADERS = 2  # Survey programs write the question, and then its identifier.
# The header, and what a column holds, are judged from this many rows and columns.
SAMPLE_ROWS = 100
_SAMPLE_COLUMNS = 200
_MIN_ANSWERS = 20  # It takes this many cells to show that a column repeats a few answers.


class Header(NamedTuple):
    """A guess at the header, and the evidence for it."""

    line: int
    cells: list[str]
    matches: int  # How many of the expected names are among its cells.
    rows_alike: int  # How many sampled rows below it have as many cells.
    usual_length: int  # The commonest number of cells in those rows.

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells]

    @property
    def named_width(self) -> int:
        """The number of cells up to the last one that has a name."""
        return max(at for at, name in enumerate(self.names) if name) + 1


class _HeaderScore(NamedTuple):
    """How much a row looks like the header. Earlier fields outweigh later ones."""

    matches: int  # How many of the expected names it has.
    is_full: bool  # It fills over half of the data's width.
    is_wide: bool  # It is full, and reaches the data's last column.


def find_header(rows: Iterable[Row], expected: Sequence[str]) -> Header | None:
    """Return the first row that has most of the `expected` names and is as wide as the data.

    Returns None if all rows are blank.
    """
    sample = list(islice((row for row in rows if not _is_blank(row[1])), SAMPLE_ROWS))
    if not sample:
        return None
    wanted = set(map(name_key, expected))
    # For each row, the positions of the cells that are not blank.
    filled = [[at for at, cell in enumerate(cells) if cell.strip()] for _, cells in sample]
    data_width = mode(positions[-1] - positions[0] + 1 for positions in reversed(filled))
    data_end = mode(positions[-1] for positions in reversed(filled))
    scores: list[_HeaderScore] = []
    for (_, cells), positions in zip(sample, filled, strict=True):
        is_full = 2 * len(positions) > data_width
        is_wide = is_full and positions[-1] >= data_end
        # A label may equal the target's name, so a row with numbers never wins by its width alone.
        if scores and max(scores).is_full and any(map(PLAIN_NUMBER.fullmatch, cells)):
            is_wide = False
        matches = len(wanted.intersection(map(name_key, cells)))
        scores.append(_HeaderScore(matches, is_full, is_wide))
        if scores[-1] == (len(wanted), True, True):  # No later row can do better.
            break
    best = scores.index(max(scores))
    line, cells = sample[best]
    lengths = [len(row) for _, row in sample[best + 1 :]]
    usual_length = mode(lengths or [len(cells)])
    return Header(line, cells, scores[best].matches, lengths.count(len(cells)), usual_length)


def _is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def _repeats_name(cell: str, name: str) -> bool:
    # Where files were joined, a byte-order mark may precede the cell, which then keeps its quotes.
    return fold(cell).strip('"') == fold(name).strip('"')


class Chunk(NamedTuple):
    """Consecutive rows of data."""

    lines: np.ndarray  # (rows,) their numbers in the file
    cells: pa.Table  # text, with a column for each cell of the header


class Body:
    """One pass over the rows below a header. `row_word` is "line" or "row", for messages."""

    def __init__(self, header: Header, row_word: str) -> None:
        check_size(columns=sum(map(bool, header.names)))
        check_names([name for name in header.names if name])
        self.header = header
        self._row_word = row_word
        # By the code of their note: how many lines were skipped, and the first of them.
        self._n_skipped = {"empty_rows": 0, "repeated_header": 0}
        self._first_skipped: dict[str, int] = {}
        self.n_trailing = 0  # Blank lines at the end of a file do not count as empty rows.

    def chunks(self, rows: Iterable[Row]) -> Iterator[Chunk]:
        """Yield the rows of data among `rows`. A row of the wrong length raises TableError."""
        width = len(self.header.cells)
        data = self._data_rows(rows)
        while True:
            chunk = dict(islice(data, _CHUNK_CELLS // width + 1))
            if not chunk:
                return
            cells = pa.array(list(chain.from_iterable(chunk.values())), pa.large_string())
            starts = np.arange(0, len(cells), width)
            columns = {str(at): cells.take(starts + at) for at in range(width)}
            yield Chunk(np.array(list(chunk)), pa.table(columns))

    def _data_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        header = self.header.cells
        width = len(header)
        # A separator may trail the header alone, or every line but the header.
        lengths = {width, max(self.header.named_width, self.header.usual_length)}
        for line, cells in rows:
            if line <= self.header.line:
                continue
            # In a file of one column, "" is how a missing value is written.
            if _is_blank(cells) and not (width == 1 and cells == [""]):
                self._skip("empty_rows", line)
            elif width > 1 and cells[1:] == header[1:] and _repeats_name(cells[0], header[0]):
                self._skip("repeated_header", line)
            elif len(cells) == width:
                yield line, cells
            elif len(cells) in lengths and _is_blank(cells[width:]):
                yield line, (cells + [""] * width)[:width]
            else:
                raise TableError(
                    f"{self._row_word.capitalize()} {line} has {len(cells)} "
                    f"{'cell' if len(cells) == 1 else 'cells'} where the header has {width}; "
                    "look there for a stray separator, a lost one, row names without a header, or "
                    "text that is not data."
                )
            self.n_trailing = 0 if cells else self.n_trailing + 1

    def _skip(self, code: str, line: int) -> None:
        self._n_skipped[code] += 1
        self._first_skipped.setdefault(code, line)

    def frames(self, chunks: Iterable[Chunk], batch_cells: int | None) -> Iterator[RawTable]:
        """Join chunks into batches of about `batch_cells` cells, or without that into one table.

        The columns are numbered, and still include those that have no header.
        """
        pending: list[Chunk] = []
        n_rows = 0
        for chunk in chunks:
            if batch_cells is None:
                check_size(n_rows + len(chunk.lines), sum(map(bool, self.header.names)))
            elif pending:
                # One chunk is held back, so that a row of totals is never a batch by itself.
                n_ready = n_rows - len(pending[-1].lines)
                if n_ready >= max(batch_cells / len(self.header.cells), SAMPLE_ROWS):
                    yield RawTable(self._joined(pending[:-1]), is_last=False)
                    pending = pending[-1:]
                    n_rows -= n_ready
            pending.append(chunk)
            n_rows += len(chunk.lines)
        if not pending:
            raise TableError("The table has a header but no rows.")
        yield RawTable(self._joined(pending))

    def _joined(self, chunks: list[Chunk]) -> pd.DataFrame:
        lines, tables = zip(*chunks, strict=True)
        columns = map(pd.arrays.ArrowStringArray, pa.concat_tables(tables).columns)
        index = pd.Index(np.concatenate(lines), name=self._row_word)
        return pd.DataFrame(dict(enumerate(columns)), index=index, copy=False)

    def tables(
        self,
        batches: Iterable[RawTable],
        labelled: bool,
        read_again: Callable[[], Iterable[RawTable]] | None = None,
    ) -> Iterator[RawTable]:
        """Name the columns of what `frames` yields, and drop any subheaders and totals.

        The last table carries the notes on all of them. `labelled` says that the rows are for
        training. If there are several batches, `read_again` must yield them anew, because only
        their sums can confirm a row of totals.
        """
        names = self.header.names
        unnamed_in_use: set[int] = set()
        notes = []
        offset = 0
        for table in batches:
            frame = table.cells
            for position, name in enumerate(names):
                if not name and frame.pop(position).str.strip().ne("").any():
                    unnamed_in_use.add(position)
            n_subheaders = 0 if offset else _count_subheaders(frame, labelled)
            if n_subheaders:
                lines = " and ".join(map(str, frame.index[:n_subheaders]))
                notes.append(note("subheader", place=f"{self._row_word} {lines}"))
                frame = frame.iloc[n_subheaders:]
            if not offset:
                first_line = frame.index[0]
            if table.is_last:
                earlier = read_again() if read_again and offset else [RawTable(frame)]
                above = (batch.cells.loc[first_line : frame.index[-1] - 1] for batch in earlier)
                if offset + len(frame) >= 3 and _holds_totals(frame.iloc[-1], above):
                    notes.append(note("totals_row", place=f"{self._row_word} {frame.index[-1]}"))
                    frame = frame.iloc[:-1]
                unnamed = [note("no_header", position=at + 1) for at in sorted(unnamed_in_use)]
                table.notes = self._skipped_row_notes() + unnamed + notes
            table.cells = frame.set_axis(list(filter(None, names)), axis="columns")
            table.offset = offset
            offset += len(frame)
            yield table

    def _skipped_row_notes(self) -> list[Note]:
        self._n_skipped["empty_rows"] -= self.n_trailing
        return [
            note(code, count=count, place=f"{self._row_word} {self._first_skipped[code]}")
            for code, count in self._n_skipped.items()
            if count
        ]


def _holds_totals(row: pd.Series, above: Iterable[pd.DataFrame]) -> bool:
    """Return whether a row has a word for "total", and then the sum of some column `above` it."""
    filled = [(position, fold(cell)) for position, cell in row.items() if fold(cell)]
    if not filled or not _TOTAL.fullmatch(filled[0][1]):
        return False
    word_position, word = filled[0]
    # By column, decimal mark and unit: the number in the row, if it reads as one.
    totals = {
        (position, decimal, unit_of(text)): parse_number(text, decimal, unit_of(text))
        for position, text in filled[1:]
        for decimal in ".,"
    }
    sums = {key: 0.0 for key, total in totals.items() if total}
    for frame in above:
        if frame[word_position].str.strip().str.lower().eq(word).any():
            return False  # The word is one of the column's categories.
        for position, decimal, unit in sums:
            for cell, count in frame[position].value_counts().items():
                number = parse_number(fold(cell), decimal, unit) or 0
                sums[position, decimal, unit] += count * number
    # The tolerance allows for cells that were rounded for display.
    return any(math.isclose(sums[key], totals[key] or 0, rel_tol=1e-3) for key in sums)


def _count_subheaders(frame: pd.DataFrame, labelled: bool) -> int:
    """Count the first rows that continue the header, such as a survey's questions or units."""
    rows = frame.iloc[:SAMPLE_ROWS, :_SAMPLE_COLUMNS].map(fold).to_numpy()
    for count in range(min(_MAX_SUBHEADERS, len(rows) - 1), 0, -1):
        if all(_is_subheader(row, rows[count:].T, labelled) for row in rows[:count]):
            return count
    return 0


def _is_subheader(row: list[str], columns: list[list[str]], labelled: bool) -> bool:
    """Return whether some of a row's cells do not fit the `columns` below them, and none does."""
    above_quantities = above_answers = 0
    for text, column in zip(row, columns, strict=True):
        if text in MISSING:
            continue
        below = [cell for cell in column if cell not in MISSING]
        if text in below or _is_quantity(text):
            return False
        if below and sum(map(_is_quantity, below)) >= MOSTLY * len(below):
            above_quantities += 1
        elif len(below) >= _MIN_ANSWERS and 4 * len(set(below)) <= len(below):
            above_answers += 1
    if not above_quantities and not labelled:
        return False  # It may be a row of unseen categories, which must get its prediction.
    # One misfit may be a typo, unless the row is otherwise empty, as under a single unit.
    n_filled = sum(text not in MISSING for text in row)
    is_single_unit = above_quantities == n_filled == 1 < len(row)
    return above_quantities + above_answers > 1 or is_single_unit


def _is_quantity(text: str) -> bool:
    text = LIMIT.sub("", text)
    numbers = parse_number(text), parse_number(text, ",")
    times = parse_duration(text), parse_date(text), parse_date(text, day_first=False)
    return bool(unit_of(text)) or any(value is not None for value in numbers + times)
