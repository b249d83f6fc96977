"""A sheet gives the same from its workbook as from its CSV."""

import zipfile
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest
from table_helpers import ROWS, around, assert_note, load, new_rows

from symclass.errors import TableError
from symclass.tables.loading import load_table


@pytest.fixture
def workbook(tmp_path):
    def workbook(cells, number_format="General", change=lambda sheet: None):
        """Columns A, B and C are x, z and y."""
        book, frame = openpyxl.Workbook(), around([0])
        book.active.append(list(frame))
        for x, z, y in zip(cells * ROWS, frame.z, frame.y, strict=False):
            book.active.append([x, z, y])
        for cell in book.active["A"]:
            cell.number_format = number_format
        change(book.active)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return workbook


@pytest.mark.parametrize(
    ("stored", "number_format", "saved"),
    [
        ([0.954, 0.126, 0.5], "0.0%", ["95.4%", "12.6%", "50.0%"]),
        ([95.4, 12.6, 50], '0.0"%"', ["95.4%", "12.6%", "50.0%"]),
        ([95.4, 12.6, 50], "0.0_%", ["95.4 ", "12.6 ", "50.0 "]),
        ([1200.5, 0, -300], '$#,##0.00;($#,##0.00);$"-"', ["$1,200.50", "$-", "($300.00)"]),
        ([timedelta(hours=26), timedelta(minutes=90)], "[h]:mm:ss", ["26:00:00", "1:30:00"]),
        ([timedelta(hours=13), timedelta(minutes=90)], "h:mm:ss", ["13:00:00", "1:30:00"]),
        ([datetime(2024, 3, 31), datetime(2024, 4, 2)], "m/d/yy", ["3/31/24", "4/2/24"]),
        ([datetime(2024, 3, 1), datetime(2023, 4, 1)], "mmm-yy", ["Mar-24", "Apr-23"]),
        ([True, False], "General", ["TRUE", "FALSE"]),
    ],
)
def test_a_model_of_either_reads_both_alike(workbook, stored, number_format, saved):
    book, text = workbook(stored, number_format), around(saved)
    for trained, other in [(book, text), (text, book)]:
        table = load_table(trained, "y")
        rows = new_rows(table, other)
        np.testing.assert_array_equal(rows.values["x"], table.values["x"])
        assert table.notes + rows.notes == []


def test_a_stored_number_does_not_follow_the_marks_of_text_beside_it(workbook):
    def decimal_commas(sheet):
        for cell in sheet["B"][1:]:
            cell.value = f"{cell.value:.2f}".replace(".", ",")

    path = workbook([1.234, 5.678], change=decimal_commas)
    table = load_table(path, "y")
    assert table.values["x"][0] == new_rows(table, path, ["x", "z"]).values["x"][0] == 1.234


def test_a_merged_cell_counts_in_each_of_its_rows(workbook):
    def merge(sheet):
        for first in range(2, ROWS + 2, 3):
            sheet.merge_cells(f"A{first}:A{first + 2}")

    wards = ["east"] * 3 + ["west"] * 3
    assert load_table(workbook(wards, change=merge), "y").values["x"].tolist() == wards * 10


def hide_row(sheet):
    sheet.row_dimensions[5].hidden = True


def hide_old_sheet(sheet):
    old = sheet.parent.create_sheet("Old", 0)
    old.append(["x", "y"])
    old.sheet_state, sheet.parent.active = "hidden", sheet


@pytest.mark.parametrize(
    ("change", "code", "fact"),
    [
        (hide_row, "hidden_rows", ""),
        (hide_old_sheet, "several_sheets", "'Sheet'"),
        (lambda sheet: sheet.cell(9, 4, 1.5), "no_header", "4"),
        (lambda sheet: sheet.insert_rows(9), "empty_rows", "row 9"),
        (lambda sheet: sheet.append(["Total", 31.5, 30]), "totals_row", "row 62"),
    ],
)
def test_what_is_not_as_it_looks_gets_a_note(workbook, change, code, fact):
    table = load_table(workbook([1, 2], change=change), "y")
    assert table.values["x"].tolist() == [1, 2] * 30
    [note] = table.notes
    assert_note(note, code, fact)


def store_values(path, values):
    """Give the formulas, in turn, the values that a calculating program would have stored."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet = parts["xl/worksheets/sheet1.xml"].replace("<v></v>", "<v />").replace("<v/>", "<v />")
    for value in values * ROWS:
        sheet = sheet.replace("<v />", f"<v>{value}</v>", 1)
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in (parts | {"xl/worksheets/sheet1.xml": sheet}).items():
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize("placeholders", [[], [0]])
def test_formulas_that_were_never_calculated_are_named(workbook, placeholders):
    path = store_values(workbook([7, "=B3*2"]), placeholders)
    message = "'x' has formulas with no stored value, the first in cell A3"
    table = load_table(path, "y")
    assert (list(table.values), message in table.notes[0]) == (["z"], True)
    with pytest.raises(TableError, match=message):
        load_table(path, "x")
    with pytest.raises(TableError, match=message):
        new_rows(load([1, 2]), path)


def test_calculated_formulas_are_their_values(workbook):
    table = load_table(store_values(workbook(["=B2*2"]), [0, 2.5]), "y")
    assert (table.values["x"].tolist(), table.notes) == ([0, 2.5] * 30, [])
