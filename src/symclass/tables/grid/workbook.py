"""xlsx workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from symclass._compat import worksheet_xml
from symclass.tables.errors import TableError
from symclass.tables.grid.layout import (
    Grid,
    Header,
    Row,
    Stored,
    find_header,
    headless_note,
    read_rows,
)
from symclass.tables.limits import check_size

_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
_HIDDEN_ROW = re.compile(rb'<(\w+:)?row [^>]*hidden="(1|true)"')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_QUOTED = re.compile(r'"[^"]*"|\\.')  # In a number format, text that is merely shown.
_PADDING = re.compile(r"[_*].")  # In a number format, room as wide as a character.
_STYLED_ROWS = 100  # How many rows' formats are looked at.
_HEADER_ROWS = 100  # among which a header is looked for

Span = tuple[int, int, int, int]  # Of merged cells, from 1: left, top, right and bottom.


class _Markup(NamedTuple):
    """What openpyxl does not tell of a sheet that it reads row by row."""

    formulas: bool
    hidden_rows: bool
    merged: list[Span]


def read_workbook(path: Path, expected: Sequence[str]) -> Grid:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(n_bytes=sum(member.file_size for member in archive.infolist()))
        with (
            warnings.catch_warnings(action="ignore"),  # About styles and other parts not read.
            closing(_open(path, values=True)) as book,
        ):
            markups = {sheet: _scan(sheet) for sheet in book.worksheets}
            sheet, header, notes = _best_sheet(markups, expected)
            markup = markups[sheet]
            grid = _read_sheet(sheet, header)
            grid.notes += notes + ["Hidden rows are read like the others."] * markup.hidden_rows
            _fill_merged(grid, header, markup.merged)
            if markup.formulas:
                grid.uncomputed = _uncomputed_columns(path, sheet, header)
            return grid
    except TableError:
        raise
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        problem = "is not an xlsx workbook, or is damaged or locked with a password"
        raise TableError(f"{path} {problem}.") from error


def _open(path: Path, values: bool) -> Any:
    """The workbook with its formulas' stored values, or else with the formulas themselves."""
    import openpyxl

    book = openpyxl.load_workbook(path, read_only=True, data_only=values)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs store wrong ones, which would hide rows.
    return book


def _best_sheet(
    sheets: dict[Any, _Markup], expected: Sequence[str]
) -> tuple[Any, Header, list[str]]:
    found = [
        (sheet, find_header(_with_headings(_sheet_rows(sheet), markup.merged), expected))
        for sheet, markup in sheets.items()
    ]
    tables = [(sheet, header) for sheet, header in found if header]
    if not tables:
        raise TableError("The workbook is empty.")

    def merit(table: tuple[Any, Header]) -> tuple[int, bool, bool]:
        sheet, header = table
        return header.matches, len(header.cells) > 1, sheet.sheet_state == "visible"

    sheet, header = max(tables, key=merit)
    several = sum(other.matches == header.matches for _, other in tables) > 1
    note = f"Several sheets could hold the table; only {sheet.title!r} is read."
    return sheet, header, [note] if several else []


def _read_sheet(sheet: Any, header: Header) -> Grid:
    width = len(header.cells)
    remarks: set[int] = set()  # The columns to the right of the header that hold anything.

    def rows() -> Iterator[Row]:
        for line, cells in _sheet_rows(sheet):
            if line > header.line:
                remarks.update(at for at, cell in enumerate(cells[width:], width) if cell.strip())
            # A sheet does not store trailing gaps.
            yield line, cells and (cells + [""] * width)[:width]

    grid = read_rows(rows(), header._replace(usual_length=width), "row")
    grid.notes += map(headless_note, sorted(remarks)[:3])
    grid.decimal = "."
    for row in sheet.iter_rows(min_row=header.line + 1, max_row=header.line + _STYLED_ROWS):
        for name, cell in zip(header.names, row, strict=False):
            if stored := _stored_as(cell):
                grid.stored[name] = max(stored, grid.stored.get(name, stored))
    return grid


def _stored_as(cell: Any) -> Stored | None:
    if isinstance(cell.value, date):
        return Stored.DATE
    if not isinstance(cell.value, int | float):
        return None
    form = _PADDING.sub("", cell.number_format)
    if "%" not in form:
        return Stored.NUMBER
    return Stored.FRACTION if "%" in _QUOTED.sub("", form) else Stored.PERCENT


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = ["" if value is None else str(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        yield line, cells


def _scan(sheet: Any) -> _Markup:
    """A quick look at the XML, which saves reading most workbooks twice."""
    from openpyxl.utils import range_boundaries

    formulas = hidden_rows = False
    merged, tail = set(), b""
    with worksheet_xml(sheet) as file:
        while block := file.read(1 << 22):
            text, tail = tail + block, block[-1000:]
            formulas = formulas or bool(_FORMULA.search(text))
            hidden_rows = hidden_rows or bool(_HIDDEN_ROW.search(text))
            merged.update(_MERGED.findall(text))
    return _Markup(formulas, hidden_rows, sorted(range_boundaries(r.decode()) for r in merged))


def _with_headings(rows: Iterator[Row], merged: list[Span]) -> Iterator[Row]:
    """A row with headings merged over several columns joins the names below, if they need it.

    They do where some are empty or alike, as with "sys" and "dia" under "before" and "after".
    """
    first = dict(islice(rows, _HEADER_ROWS))
    for line in sorted({top for left, top, right, _ in merged if left < right} & first.keys()):
        above, below = first[line], first.get(line + 1, [])
        spans = [(left, right) for left, top, right, _ in merged if top == line and left < right]
        names = [cell.strip() for cell in below] + [""] * (len(above) - len(below))
        named = all(sum(map(bool, names[left - 1 : right])) > 1 for left, right in spans)
        title = sum(map(bool, above)) == 1 and spans[0][1] - spans[0][0] + 1 >= sum(
            map(bool, names)
        )
        needed = len(set(filter(None, names))) < sum(map(any, zip_longest(above, names)))
        if named and needed and not title:
            headings = above + [""] * (len(names) - len(above))
            for left, right in spans:
                headings[left:right] = [headings[left - 1]] * len(headings[left:right])
            first[line + 1] = [" ".join(pair).strip() for pair in zip(headings, names, strict=True)]
            first[line] = []
            break
    return chain(first.items(), rows)


def _fill_merged(grid: Grid, header: Header, merged: list[Span]) -> None:
    """A cell merged over several rows is stored in the first alone, but is meant for all."""
    lines, names = grid.cells.index, dict(enumerate(header.names, start=1))
    filled = {}
    for left, first, _, last in merged:
        name = names.get(left)
        if name and first < last and first in lines:
            if name not in filled:
                filled[name] = grid.cells[name].to_numpy(dtype=object, copy=True)
            rows = lines.slice_indexer(first, last)
            filled[name][rows] = filled[name][rows.start]
    for name, cells in filled.items():
        grid.cells[name] = cells


def _uncomputed_columns(path: Path, sheet: Any, header: Header) -> dict[str, str]:
    """For each column with formulas whose values were never worked out, the first such cell.

    Libraries that write workbooks do not calculate. They store no value, or 0 for every formula.
    """
    empty: dict[str, str] = {}
    zero: dict[str, str] = {}
    calculated = False
    with closing(_open(path, values=False)) as book:
        below = {"min_row": header.line + 1}
        for values, formulas in zip(
            sheet.iter_rows(**below), book[sheet.title].iter_rows(**below), strict=True
        ):
            for name, stored, cell in zip(header.names, values, formulas, strict=False):
                if not name or cell.data_type != "f":
                    continue
                if stored.data_type == "n" and not stored.value:
                    (empty if stored.value is None else zero).setdefault(name, cell.coordinate)
                else:
                    calculated = True
        placeholders = not calculated and book.calculation and book.calculation.fullCalcOnLoad
    return zero | empty if placeholders else empty
