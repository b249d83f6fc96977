"""Find the table in rows of text: its header, below any title, and its body."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import chain, islice
from statistics import mode
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from symclass.tables.cells.words import fold, name_key
from symclass.tables.errors import TableError
from symclass.tables.grid.subheaders import count_subheaders
from symclass.tables.limits import check_size

Row = tuple[int, list[str]]  # The number of a line in the file, and its cells.

_CELLS_PER_CHUNK = 500_000
_TOTAL = re.compile(
    r"((grand|overall) )?(totals?|totale|totaal|totalt|sum|summe|gesamt|итого|合计|合計):?"
)


class Stored(IntEnum):
    """What a workbook's cells are, behind what they show. Of several, a column is the last."""

    NUMBER = 1
    PERCENT = 2  # 62.5, shown as 62.5%.
    FRACTION = 3  # 0.625, shown as 62.5%.
    DATE = 4


@dataclass
class Grid:
    """Raw cells under unique names. The index numbers the rows as the user sees them."""

    cells: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    typed: bool = False  # Whether the source tells the text "1" from the number.
    decimal: str | None = None  # The decimal mark that the file's format suggests.
    stored: dict[str, Stored] = field(default_factory=dict)  # A workbook's columns, but for text.
    uncomputed: dict[str, str] = field(default_factory=dict)  # A formula with no value, by column.
    knows_order: bool = True  # Stata's labels come as ordered, whatever they are.

    def where(self, row: int) -> str:
        return f"{self.cells.index.name} {self.cells.index[row]}"

    def uncomputed_problem(self, name: str) -> str:
        return (
            f"Column {name!r} has formulas with no stored value, the first in cell "
            f"{self.uncomputed[name]}; open the workbook in a spreadsheet program and save it."
        )

    def check_computed(self, names: Iterable[str]) -> None:
        for name in filter(self.uncomputed.__contains__, names):
            raise TableError(self.uncomputed_problem(name))


class Header(NamedTuple):
    """A guess at the header, and the evidence for it."""

    line: int
    cells: list[str]
    matches: int  # Expected names among its cells.
    rows_alike: int  # Sampled rows below it with as many cells.
    usual_length: int

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.cells]


def find_header(rows: Iterable[Row], expected: Sequence[str]) -> Header | None:
    """The first row that has most of the `expected` names and is as wide as the data."""
    sample = list(islice((row for row in rows if any(map(str.strip, row[1]))), 100))
    if not sample:
        return None
    wanted = {name_key(name) for name in expected}
    filled = [[at for at, cell in enumerate(cells) if cell.strip()] for _, cells in sample]
    width = mode(columns[-1] - columns[0] + 1 for columns in reversed(filled))
    end = mode(columns[-1] for columns in reversed(filled))
    merits = [
        (len(wanted.intersection(map(name_key, cells))), at[-1] >= end and 2 * len(at) > width)
        for (_, cells), at in zip(sample, filled, strict=True)
    ]
    best = merits.index(max(merits))
    line, cells = sample[best]
    lengths = [len(row) for _, row in sample[best + 1 :]]
    usual = mode(lengths or [len(cells)])
    return Header(line, cells, merits[best][0], lengths.count(len(cells)), usual)


def read_rows(rows: Iterable[Row], header: Header, row_word: str) -> Grid:
    """The cells below the header as text, indexed by line, with notes on what was left out."""
    names = header.names
    check_size(columns=sum(map(bool, names)))
    check_names([name for name in names if name])
    notes: list[str] = []
    body = _body(rows, header, row_word, notes)
    chunks, count = [], 0
    while chunk := dict(islice(body, _CELLS_PER_CHUNK // len(names) + 1)):
        count += len(chunk)
        check_size(count, sum(map(bool, names)))
        chunks.append(_text_frame(chunk, len(names)))
    if not chunks:
        raise TableError("The table has a header but no rows.")
    frame = pd.concat(chunks).rename_axis(row_word)
    for position in (at for at, name in enumerate(names) if not name):
        if frame.pop(position).str.strip().ne("").any():
            notes.append(headless_note(position))
    if count := count_subheaders(frame):
        lines = " and ".join(map(str, frame.index[:count]))
        notes.append(f"More of the header, in {row_word} {lines}, is skipped.")
        frame = frame.iloc[count:].copy(deep=False)
    if _ends_in_totals(frame):
        notes.append(f"The totals in {row_word} {frame.index[-1]} are skipped.")
        frame = frame.iloc[:-1].copy(deep=False)
    return Grid(frame.set_axis([name for name in names if name], axis="columns"), notes)


def headless_note(position: int) -> str:
    return f"Column {position + 1} has no header, and is left out."


def check_names(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise TableError(f"The header has {count} columns named {name!r}; rename all but one.")


def _text_frame(rows: dict[int, list[str]], width: int) -> pd.DataFrame:
    cells = pa.array(list(chain.from_iterable(rows.values())), pa.large_string())
    starts = np.arange(0, len(cells), width)
    columns = {at: pd.arrays.ArrowStringArray(cells.take(starts + at)) for at in range(width)}
    return pd.DataFrame(columns, index=list(rows))


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    """Whether the last row has a word for "total" that no other has, and after it only numbers."""
    filled = {at: text for at, cell in frame.iloc[-1].items() if (text := fold(cell))}
    if len(frame) < 3 or len(filled) < 2:
        return False
    (position, word), *rest = filled.items()
    if not _TOTAL.fullmatch(word) or not all(re.search(r"\d|^-$", text) for _, text in rest):
        return False
    return frame[position].str.strip().str.lower().eq(word).sum() == 1


def _body(rows: Iterable[Row], header: Header, row_word: str, notes: list[str]) -> Iterator[Row]:
    width = len(header.cells)
    named = max(at for at, cell in enumerate(header.cells) if cell.strip()) + 1
    # A separator may trail the header alone, or every line but the header.
    lengths = {width, max(named, header.usual_length)}
    empty: list[int] = []
    repeats: list[int] = []
    last = header.line
    for line, cells in rows:
        if line <= header.line:
            continue
        # In a file of one column, "" is how a missing value is written.
        if not any(map(str.strip, cells)) and not (width == 1 and cells == [""]):
            empty.append(line)
        elif (
            width > 1 and cells[1:] == header.cells[1:] and fold(cells[0]) == fold(header.cells[0])
        ):
            repeats.append(line)
        elif len(cells) in lengths and not any(map(str.strip, cells[width:])):
            yield line, cells if len(cells) == width else [*cells, *[""] * width][:width]
        else:
            raise TableError(
                f"{row_word.capitalize()} {line} has {len(cells)} "
                f"{'cell' if len(cells) == 1 else 'cells'} where the header has {width}; "
                "look there for a stray separator, a lost one, or text that is not data."
            )
        if cells:
            last = line
    empty = [line for line in empty if line <= last]  # Blank lines at the end are no rows.
    for what, lines in (("Empty rows", empty), ("Repeats of the header", repeats)):
        if lines:
            notes.append(f"{what} are skipped: {len(lines):,}, the first in {row_word} {lines[0]}.")
