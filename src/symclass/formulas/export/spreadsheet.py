"""A formula as a workbook whose cells compute the prediction, in Excel or LibreOffice.

The sheet `data` has one case a row: its cells, its results, and the steps between them. The
user's text is only ever in cells of text, to which the cell formulas refer.
"""

import io
import re
from collections.abc import Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter as letter
from openpyxl.worksheet.datavalidation import DataValidation

from symclass.formulas.export.deployment import expectation
from symclass.formulas.export.spreadsheet_row import ROW, Row, scoring_row
from symclass.formulas.export.wording import Rule, cut_sign
from symclass.formulas.formula import Formula
from symclass.tables.cells import Column
from symclass.tables.errors import TableError

DEFAULT_ROWS = 1000
_MOST_ROWS = 1_048_575  # of a sheet, below its header
_USUAL_SIZE, _LARGEST_SIZE = 2e7, 5e8  # characters in all cell formulas
_BOLD, _GREY, _CODE = Font(bold=True), Font(color="6E7781"), Font(name="Consolas")
_ENTRY, _RESULT, _WRONG = (
    PatternFill("solid", start_color=colour, end_color=colour)
    for colour in ("FFF7E3", "DDEBF7", "F8B4A8")
)
_FORMATS = {"category": "@", "date": "yyyy-mm-dd"}


def workbook_bytes(
    formula: Formula,
    columns: Sequence[Column],
    rule: Rule,
    rows: int | None = None,
    copy: Sequence[str] = (),
    description: str = "",
) -> bytes:
    """An xlsx file with cell formulas ready in `rows` rows: by default, as many as is handy.

    `columns` says how to read each of the formula's columns. `copy` names further ones to type in.
    """
    row = scoring_row(formula, columns, rule, copy)
    size = sum(len(text) + 30 for _, text in row.results + row.steps)
    rows = min(DEFAULT_ROWS, int(_USUAL_SIZE // size) + 1) if rows is None else rows
    most = min(_MOST_ROWS, int(_LARGEST_SIZE // size))
    if not 1 <= rows <= most:
        raise TableError(f"A workbook of this formula can have from 1 to {most:,} rows.")
    book = Workbook(write_only=True)
    _write_data(book.create_sheet("data"), row, rows)
    _write_model(book.create_sheet("model"), formula, row, rule, description, rows)
    lists = book.create_sheet("lists")
    for texts in row.lists:
        lists.append([_cell(lists, text) for text in texts])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _cell(sheet: Any, value: Any, **style: Any) -> Any:
    """A cell that holds a value, even if it is text that starts like a formula."""
    if isinstance(value, str):
        # The format's own escape, for what XML cannot hold and for text that looks like one.
        unsafe = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"
        cell = WriteOnlyCell(sheet, re.sub(unsafe, lambda m: f"_x{ord(m[0]):04X}_", value))
        cell.data_type, cell.quotePrefix = "s", True
    else:
        cell = WriteOnlyCell(sheet, value)
    for name, setting in style.items():
        setattr(cell, name, setting)
    return cell


def _number_format(column: Column) -> str:
    if column.kind == "duration":
        return f'General" {column.unit}"'
    return "0.0%" if column.percent else _FORMATS.get(column.kind, "General")


def _write_data(sheet: Any, row: Row, rows: int) -> None:
    shown = [column.name for column in row.entries] + [name for name, _ in row.results]
    for place, name in enumerate(shown, 1):
        sheet.column_dimensions[letter(place)].width = min(max(len(name) + 3, 13), 40)
    for place, column in enumerate(row.entries, 1):
        sheet.column_dimensions[letter(place)].number_format = _number_format(column)
        _guide_entry(sheet, row, column, place)
    first, last = letter(len(shown) + 1), letter(len(shown) + len(row.steps))
    sheet.column_dimensions.group(first, last, hidden=True)
    sheet.freeze_panes = "A2"
    headers = [_cell(sheet, name, font=_GREY) for name, _ in row.steps]
    for at in row.totals:
        own = letter(len(shown) + at + 1)
        headers[at] = f"=SUM({own}2:{own}{_MOST_ROWS + 1})"
    fills = [_ENTRY] * len(row.entries) + [_RESULT] * len(row.results)
    sheet.append(
        [_cell(sheet, name, font=_BOLD, fill=fill) for name, fill in zip(shown, fills, strict=True)]
        + headers
    )
    for number in range(2, rows + 2):
        cells: list[Any] = [
            f"={text.replace(ROW, str(number))}" for _, text in row.results + row.steps
        ]
        for place in range(1, len(row.results)):
            cells[place] = WriteOnlyCell(sheet, cells[place])
            cells[place].number_format = "0.0000"
        sheet.append([None] * len(row.entries) + cells)


def _guide_entry(sheet: Any, row: Row, column: Column, place: int) -> None:
    """Offer a column's categories, and colour a cell that cannot be read."""
    area = f"{letter(place)}2:{letter(place)}{_MOST_ROWS + 1}"
    if column.categories:
        choices = DataValidation(
            "list", row.listed(column.categories), allow_blank=True, sqref=area
        )
        sheet.data_validations.append(choices)
    if place in row.readable:
        wrong = f'AND({letter(place)}2<>"",NOT({row.readable[place].replace(ROW, "2")}))'
        sheet.conditional_formatting.add(area, FormulaRule([wrong], fill=_WRONG))


def _write_model(
    sheet: Any, formula: Formula, row: Row, rule: Rule, description: str, rows: int
) -> None:
    """The classes from A2 down with the rule's numbers beside them, as `scoring_row` expects."""
    sheet.column_dimensions["A"].width = sheet.column_dimensions["B"].width = 28
    numbers: list[float | None] = list(rule.shares or [1.0] * len(formula.labels))
    heading = "Its probability is divided by this, and the largest result wins"
    if rule.positive is not None:
        numbers = [rule.cut if k == rule.positive else None for k in range(2)]
        heading = f"Threshold: it is predicted if its probability is {cut_sign(rule)} this"
    sheet.append([_cell(sheet, text, font=_BOLD) for text in ("Class", heading)])
    for label, number in zip(formula.labels, numbers, strict=True):
        editable = [] if number is None else [_cell(sheet, number, fill=_ENTRY)]
        sheet.append([_cell(sheet, str(label) if isinstance(label, bool) else label), *editable])
    sections = {
        "How to use this workbook": [
            "Type or paste one case a row on the sheet data, under the yellow headers.",
            f"Its formulas fill {rows:,} rows. For more, copy a whole row downward.",
            "An empty cell is a gap. If a last row has nothing but gaps, type NA in one of them.",
            "#N/A means that a cell cannot be read, and is red, or that a header has changed.",
            "The yellow numbers above are live: change one, and the predictions follow.",
        ],
        "What the columns hold": [f"{c.name}: {expectation(c)}" for c in row.read],
        "The model, as exported": description.splitlines(),
    }
    for title, lines in sections.items():
        style = {"font": _CODE} if title.startswith("The model") else {}
        sheet.append([])
        sheet.append([_cell(sheet, title, font=_BOLD)])
        for line in lines:
            sheet.append([_cell(sheet, line, **style)])
