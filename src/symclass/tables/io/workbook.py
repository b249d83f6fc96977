"""Read a table from a workbook.

openpyxl reads xlsx files, because it also reports number formats and formulas. calamine reads the
other formats.
"""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import date
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from symclass._compat import worksheet_xml
from symclass.errors import TableError
from symclass.tables.io.layout import SAMPLE_ROWS, Body, Header, Row, find_header
from symclass.tables.io.typed import RawTable, Stored, check_size
from symclass.tables.notes import note

WORKBOOK_FORMATS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
_HIDDEN_ROW = re.compile(rb'<(\w+:)?row [^>]*hidden="(1|true)"')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_QUOTED = re.compile(r'"[^"]*"|\\.')  # In a number format, this is literal text.
_PADDING = re.compile(r"[_*].")  # In a number format, this is blank space.
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"  # an XML namespace

Span = tuple[int, int, int, int]  # Merged cells, counted from 1: left, top, right and bottom.


class _Sheet(NamedTuple):
    title: str
    visible: bool
    values: Callable[[], Iterable[Sequence[Any]]]  # its rows from the first, as Python's values
    merged: list[Span]
    has_formulas: bool = False
    has_hidden_rows: bool = False

    def rows(self) -> Iterator[Row]:
        """Yield each row as text, without the empty cells at its end."""
        for line, values in enumerate(self.values(), start=1):
            cells = list(map(_cell_text, values))
            while cells and not cells[-1]:
                cells.pop()
            yield line, cells


def _cell_text(value: Any) -> str:
    if isinstance(value, float):  # xls and ods store a whole number as a float.
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def read_workbook(path: Path, expected: Sequence[str], labelled: bool) -> RawTable:
    """Return the table in the sheet whose header has most of the `expected` names.

    `labelled` says that the rows are for training. A damaged file raises TableError.
    """
    from python_calamine import CalamineError

    suffix = path.suffix.lower()
    read = _read_xlsx if suffix in (".xlsx", ".xlsm") else _read_other
    try:
        check_size(n_bytes=path.stat().st_size)
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(n_bytes=sum(member.file_size for member in archive.infolist()))
        return read(path, expected, labelled)
    except TableError:
        raise
    except (zipfile.BadZipFile, CalamineError, KeyError, SyntaxError, ValueError) as error:
        problem = f"is not an {suffix[1:]} workbook, or is damaged or locked with a password"
        raise TableError(f"{path} {problem}.") from error


def _read_xlsx(path: Path, expected: Sequence[str], labelled: bool) -> RawTable:
    with (
        warnings.catch_warnings(action="ignore"),  # They concern styles, which are not read.
        closing(_open(path, values=True)) as book,
    ):
        sheets = list(map(_scan, book.worksheets))
        table, sheet, header = _read_best_sheet(sheets, expected, labelled)
        worksheet = book[sheet.title]
        for row in worksheet.iter_rows(min_row=header.line + 1, max_row=header.line + SAMPLE_ROWS):
            _record_types(table, header, [(cell.value, cell.number_format) for cell in row])
        if sheet.has_formulas:
            table.uncomputed = _uncomputed_columns(path, worksheet, header)
    return table


def _read_other(path: Path, expected: Sequence[str], labelled: bool) -> RawTable:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    is_ods = path.suffix.lower() == ".ods"
    merged_in_ods = _merged_in_ods(path) if is_ods else {}
    sheets = []
    with CalamineWorkbook.from_path(path) as book:
        for metadata in book.sheets_metadata:
            cells = book.get_sheet_by_name(metadata.name, load_merged_cells=not is_ods)
            areas = [] if is_ods else cells.merged_cell_ranges
            merged = merged_in_ods.get(metadata.name) or [
                (left + 1, top + 1, right + 1, bottom + 1) for (top, left), (bottom, right) in areas
            ]
            values = partial(cells.to_python, skip_empty_area=False)
            visible = metadata.visible == SheetVisibleEnum.Visible
            sheets.append(_Sheet(metadata.name, visible, values, merged))
    table, sheet, header = _read_best_sheet(sheets, expected, labelled)
    for row in islice(sheet.values(), header.line, header.line + SAMPLE_ROWS):
        _record_types(table, header, [(value, "") for value in row])
    return table


def _open(path: Path, values: bool) -> Any:
    """Open a workbook with its formulas' stored `values`, or else with the formulas themselves."""
    import openpyxl

    book = openpyxl.load_workbook(path, read_only=True, data_only=values)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs store wrong ones, which would hide rows.
    return book


def _merged_in_ods(path: Path) -> dict[str, list[Span]]:
    """Return each sheet's merged cells, which calamine does not report for an ods file."""
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"covered-table-cell" not in content:  # Most files have none, and parsing is slow.
        return {}

    def count(element: ElementTree.Element, attribute: str) -> int:
        return int(element.get(f"{_ODS_TABLE}number-{attribute}", 1))

    merged: dict[str, list[Span]] = {}
    for sheet in ElementTree.fromstring(content).iter(f"{_ODS_TABLE}table"):
        spans = merged.setdefault(sheet.get(f"{_ODS_TABLE}name", ""), [])
        top = 1
        for row in sheet.iter(f"{_ODS_TABLE}table-row"):
            left = 1
            for cell in row:
                width, height = count(cell, "columns-spanned"), count(cell, "rows-spanned")
                if width * height > 1:
                    spans.append((left, top, left + width - 1, top + height - 1))
                left += count(cell, "columns-repeated")
            top += count(row, "rows-repeated")
    return merged


def _read_best_sheet(
    sheets: list[_Sheet], expected: Sequence[str], labelled: bool
) -> tuple[RawTable, _Sheet, Header]:
    headers = (find_header(_with_headings(s.rows(), s.merged), expected) for s in sheets)
    candidates = [(sheet, header) for sheet, header in zip(sheets, headers, strict=True) if header]
    if not candidates:
        raise TableError("The workbook is empty.")

    def score(candidate: tuple[_Sheet, Header]) -> tuple[int, bool, bool]:
        sheet, header = candidate
        return header.matches, len(header.cells) > 1, sheet.visible

    sheet, header = max(candidates, key=score)
    table = _read_sheet(sheet, header, labelled)
    if sum(other.matches == header.matches for _, other in candidates) > 1:
        table.notes.append(note("several_sheets", sheet=sheet.title))
    if sheet.has_hidden_rows:
        table.notes.append(note("hidden_rows"))
    _fill_merged(table, header, sheet.merged)
    return table, sheet, header


def _read_sheet(sheet: _Sheet, header: Header, labelled: bool) -> RawTable:
    width = len(header.cells)
    remarks: set[int] = set()  # The columns to the right of the header that hold anything.

    def rows() -> Iterator[Row]:
        for line, cells in sheet.rows():
            if line > header.line:
                remarks.update(at for at, cell in enumerate(cells[width:], width) if cell.strip())
            # A sheet does not store the empty cells at the end of a row.
            yield line, cells and (cells + [""] * width)[:width]

    body = Body(header._replace(usual_length=width), "row")
    [table] = body.tables(body.frames(body.chunks(rows()), None), labelled)
    table.notes += [note("no_header", position=at + 1) for at in sorted(remarks)[:3]]
    table.decimal = "."
    return table


def _record_types(table: RawTable, header: Header, row: list[tuple[Any, str]]) -> None:
    """Record what each column stores, given one row's values and number formats."""
    for name, (value, number_format) in zip(header.names, row, strict=False):
        stored = _stored_as(value, number_format)
        if stored:
            table.stored[name] = max(stored, table.stored.get(name, stored))


def _stored_as(value: Any, number_format: str) -> Stored | None:
    if isinstance(value, date):
        return Stored.DATE
    if not isinstance(value, int | float):
        return None
    unpadded = _PADDING.sub("", number_format)
    if "%" not in unpadded:
        return Stored.NUMBER
    return Stored.FRACTION if "%" in _QUOTED.sub("", unpadded) else Stored.PERCENT


def _scan(sheet: Any) -> _Sheet:
    """Search a sheet's XML for formulas, hidden rows and merged cells.

    openpyxl does not report them for a sheet that it reads row by row.
    """
    from openpyxl.utils import range_boundaries

    formulas = hidden_rows = False
    merged, tail = set(), b""
    with worksheet_xml(sheet) as file:
        for block in iter(lambda: file.read(1 << 22), b""):
            text = tail + block  # A tag may straddle two blocks.
            tail = block[-1000:]
            formulas = formulas or bool(_FORMULA.search(text))
            hidden_rows = hidden_rows or bool(_HIDDEN_ROW.search(text))
            merged.update(_MERGED.findall(text))
    spans = sorted(range_boundaries(area.decode()) for area in merged)
    values = partial(sheet.iter_rows, values_only=True)
    return _Sheet(sheet.title, sheet.sheet_state == "visible", values, spans, formulas, hidden_rows)


def _with_headings(rows: Iterator[Row], merged: list[Span]) -> Iterator[Row]:
    """Join a row of headings that span several columns to the row of names below it.

    That is done only if some names are empty or repeated, as with "sys" and "dia" under both
    "before" and "after".
    """
    first_rows = dict(islice(rows, SAMPLE_ROWS))
    wide_spans = [(top, left, right) for left, top, right, _ in merged if left < right]
    for line in sorted({top for top, _, _ in wide_spans} & first_rows.keys()):
        above, below = first_rows[line], first_rows.get(line + 1, [])
        spans = [(left, right) for top, left, right in wide_spans if top == line]
        names = [cell.strip() for cell in below] + [""] * (len(above) - len(below))
        covers_names = all(sum(map(bool, names[left - 1 : right])) > 1 for left, right in spans)
        left, right = spans[0]
        is_title = sum(map(bool, above)) == 1 and right - left + 1 >= sum(map(bool, names))
        is_needed = len(set(filter(None, names))) < sum(map(any, zip_longest(above, names)))
        if covers_names and is_needed and not is_title:
            headings = above + [""] * (len(names) - len(above))
            for left, right in spans:
                headings[left:right] = [headings[left - 1]] * len(headings[left:right])
            pairs = zip(headings, names, strict=True)
            first_rows[line + 1] = [" ".join(pair).strip() for pair in pairs]
            first_rows[line] = []
            break
    return chain(first_rows.items(), rows)


def _fill_merged(table: RawTable, header: Header, merged: list[Span]) -> None:
    """Copy a cell that is merged over several rows into each. The file has it in the first only."""
    lines, names = table.cells.index, dict(enumerate(header.names, start=1))
    filled = {}
    for left, first, _, last in merged:
        name = names.get(left)
        if name and first < last and first in lines:
            if name not in filled:
                filled[name] = table.cells[name].to_numpy(dtype=object, copy=True)
            rows = lines.slice_indexer(first, last)
            filled[name][rows] = filled[name][rows.start]
    for name, cells in filled.items():
        table.cells[name] = cells


def _uncomputed_columns(path: Path, sheet: Any, header: Header) -> dict[str, str]:
    """Return the first uncalculated formula's address, for each column that has one.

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
